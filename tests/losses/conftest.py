import importlib.util
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import pybind11
import pytest
import torch

from rejbench import _C
from rejbench.losses import launch

ROOT = Path(__file__).parents[2]
GPU = ["cuda"] if torch.cuda.is_available() else []


@pytest.fixture(scope="session")
def host_cuda():
    """The extension with csrc/cuda.cu compiled for host threads. Later runs reuse the build."""
    build = ROOT / "build" / f"host-cuda-{sys.implementation.cache_tag}"
    options = {
        "REJBENCH_EMULATE_CUDA": "ON",
        "CMAKE_CXX_FLAGS": "-O1",
        "Python_EXECUTABLE": sys.executable,
        "pybind11_DIR": pybind11.get_cmake_dir(),
    }
    defines = [f"-D{name}={value}" for name, value in options.items()]
    subprocess.run(["cmake", "-GNinja", "-S", ROOT, "-B", build, *defines], check=True)
    subprocess.run(["cmake", "--build", build], check=True)
    spec = importlib.util.spec_from_file_location("host._C", next(build.glob("_C.*.so")))
    module = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    assert module.cuda_targets == "host"
    return module


@pytest.fixture(params=_C.instruction_sets())
def instruction_set(request):
    _C.use_instruction_set(request.param)
    yield request.param
    _C.use_instruction_set(_C.instruction_sets()[-1])


@pytest.fixture(params=["cpu", *GPU])
def device(request):
    return request.param


@pytest.fixture(params=[*_C.instruction_sets(), "host-threads", *GPU])
def backend(request, monkeypatch):
    """The device to put tensors on, with calls routed to each back end in turn."""
    if request.param == "host-threads":
        module = request.getfixturevalue("host_cuda")
        models = 64

        def run(loss, rows, *arguments):
            scratch = torch.full([models * module.cuda_scratch_size(rows)], torch.nan).double()
            return module.run(loss, rows, *arguments[:-3], 0, 0, scratch.data_ptr())

        monkeypatch.setattr(launch, "_C", SimpleNamespace(Loss=module.Loss, run=run))
    elif request.param != "cuda":
        _C.use_instruction_set(request.param)
    launch._native_loss.cache_clear()
    yield "cuda" if request.param == "cuda" else "cpu"
    launch._native_loss.cache_clear()
    _C.use_instruction_set(_C.instruction_sets()[-1])
