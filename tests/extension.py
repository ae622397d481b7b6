"""Test builds of the extension, with csrc/cuda.cu compiled for host threads."""

import importlib.util
import subprocess
import sys
from pathlib import Path

import pybind11

ROOT = Path(__file__).parents[1]


def build(name, flags):
    """The module's file. Later runs reuse the build."""
    folder = ROOT / "build" / f"{name}-{sys.implementation.cache_tag}"
    options = {
        "REJBENCH_EMULATE_CUDA": "ON",
        "CMAKE_CXX_FLAGS": flags,
        "Python_EXECUTABLE": sys.executable,
        "pybind11_DIR": pybind11.get_cmake_dir(),
    }
    defines = [f"-D{name}={value}" for name, value in options.items()]
    subprocess.run(["cmake", "-GNinja", "-S", ROOT, "-B", folder, *defines], check=True)
    subprocess.run(["cmake", "--build", folder], check=True)
    return next(folder.glob("_C.*.so"))


def load(name, file):
    spec = importlib.util.spec_from_file_location(name, file)
    module = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    assert module.cuda_targets == "host"
    return module
