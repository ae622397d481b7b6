"""Whose code a module is: a user's own, or an installed library's."""

import sys
import sysconfig
from functools import cache, lru_cache
from pathlib import Path
from types import ModuleType
from typing import Any

from rejbench.storage.code import is_ours, parse_source
from rejbench.storage.digests import digest

CACHED_FUNCTION: Any = type(lru_cache(print))
_STANDARD_LIBRARY = Path(sysconfig.get_path("stdlib"))


def is_installed(path: Path) -> bool:
    in_packages = bool({"site-packages", "dist-packages"} & set(path.parts))
    return in_packages or path.is_relative_to(_STANDARD_LIBRARY)


def _places(module: ModuleType) -> list[Path]:
    """A package's folders, or a module's file."""
    space = vars(module)
    return [Path(place) for place in space.get("__path__") or [space.get("__file__")] if place]


def is_users(module: ModuleType) -> bool:
    name = module.__name__
    if is_ours(name):
        return False
    # A library's submodule may have no file, so its top package decides.
    places = _places(sys.modules.get(name.partition(".")[0], module)) or _places(module)
    if not places:  # built into Python, or typed at a prompt
        return name.partition(".")[0] not in sys.stdlib_module_names
    return not all(map(is_installed, places))


@cache  # an upgrade of the files leaves the loaded library as it was
def library_digest(name: str) -> str:
    """Of its files' sizes and dates, which also notices a new build under the same version."""
    if name in sys.stdlib_module_names:
        return ""
    files: list[Path] = []
    for place in _places(sys.modules[name]):
        files += place.rglob("*.py") if place.is_dir() else [place]
    stats = map(Path.stat, sorted(files))
    return digest(*((stat.st_size, stat.st_mtime_ns) for stat in stats))


def users_sources(space: dict[str, Any]) -> list[str]:
    """Digests of the file with these globals, and of the user's loaded files that it imports."""
    found, waiting = {}, [space]
    while waiting:
        space = waiting.pop()
        path = Path(space.get("__file__") or "")
        if path in found or path.suffix != ".py" or not path.is_file():
            continue
        source = parse_source(path.read_bytes(), space.get("__package__") or "")
        found[path] = source.digest
        for name in source.imports:
            parts = name.split(".")
            modules = (sys.modules.get(".".join(parts[: n + 1])) for n in range(len(parts)))
            waiting += [vars(module) for module in modules if module and is_users(module)]
    return sorted(found.values())
