"""The hardware and software that a result came from."""

import os
import platform
import re
from importlib import metadata
from pathlib import Path


def processor() -> str:
    cpuinfo = Path("/proc/cpuinfo")
    found = re.search(r"model name\s*: (.+)", cpuinfo.read_text()) if cpuinfo.exists() else None
    name = found[1] if found else platform.processor()
    return f"{name} ({platform.machine()}, {os.cpu_count()} cores)".strip()


def versions() -> dict[str, str]:
    libraries = ("rejbench", "torch", "numpy", "scipy", "scikit-learn", "pandas")
    return {"Python": platform.python_version()} | {
        name: metadata.version(name) for name in libraries
    }
