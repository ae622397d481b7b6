"""Whatever a user calls a method, as a named source of fresh copies."""

import copy
import importlib.util
import sys
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from rejbench.errors import InputError
from rejbench.methods.adapters import ScoreColumn, as_method
from rejbench.methods.interface import Method
from rejbench.methods.registry import BUILT_IN, MODEL_EFFORT, RESERVED, built_in, is_built_in
from rejbench.settings import Costs, NetworkSettings


@dataclass(frozen=True)
class NamedMethod:
    """A method under test, from which each run makes a fresh copy."""

    name: str
    source: Any  # the name of a built-in method, or an object
    # As in the registry. Methods with an effort, and built-in ones, can run in worker processes.
    effort: float = 0
    family: str = ""
    stacks: bool = False

    @property
    def is_built_in(self) -> bool:
        return isinstance(self.source, str)

    @property
    def is_users(self) -> bool:
        return not self.is_built_in and not self.effort

    @property
    def is_fine_tuned(self) -> bool:
        return type(self.source).__module__ == "rejbench.methods.fine_tuned"

    def fresh(self, network: NetworkSettings, costs: Costs) -> Method:
        if self.is_built_in:
            method = built_in(self.source, network, costs)
        else:
            method = as_method(copy.deepcopy(self.source))
        networks = sys.modules.get("rejbench.methods.network")  # loaded if anyone has made one
        if networks and isinstance(method, networks.NetworkMethod):
            networks.use_settings(method, network)
        return method


class _Broken:
    """A user's module that raised on import. It fails as a method does, while the others run."""

    def __init__(self, error: BaseException) -> None:
        self._error = error

    def __deepcopy__(self, memo: dict) -> None:
        raise self._error


def _import_file(path: Path) -> Any:
    name = f"rejbench_user_{path.stem}"
    spec = importlib.util.spec_from_file_location(name, path)
    assert spec is not None
    sys.modules[name] = module = importlib.util.module_from_spec(spec)
    # From the source, since Python's bytecode cache misses an edit within the same second.
    exec(compile(path.read_bytes(), spec.origin or path, "exec"), vars(module))
    return module


def _import_object(reference: str) -> Any:
    place, _, name = reference.rpartition(":")
    is_file = place.endswith(".py")
    if is_file and not Path(place).is_file():
        raise InputError(f"method {reference}: there is no file {place}")
    # As for a script, the user's code may import what lies beside it.
    folder = str(Path(place).resolve().parent if is_file else Path.cwd())
    if folder not in sys.path:
        sys.path.append(folder)
    try:
        module = _import_file(Path(place)) if is_file else importlib.import_module(place)
    except (Exception, SystemExit) as error:
        if isinstance(error, ModuleNotFoundError) and f"{place}.".startswith(f"{error.name}."):
            raise InputError(f"method {reference}: there is no module {place}") from None
        return _Broken(error)
    if not hasattr(module, name):
        raise InputError(f"method {reference}: {place} defines no {name}")
    return getattr(module, name)


def _named_object(method: Any) -> NamedMethod:
    name = getattr(method, "name", None) or getattr(method, "__name__", type(method).__name__)
    named = NamedMethod(str(name), method)
    return replace(named, effort=MODEL_EFFORT) if named.is_fine_tuned else named


def load_method(method: Any, score_names: Iterable[str] = ()) -> NamedMethod:
    if not isinstance(method, str):
        return _named_object(method)
    if method in score_names:
        if method in RESERVED:
            raise InputError(f"the score {method} has a built-in method's name: rename it")
        return NamedMethod(method, ScoreColumn(method))
    if is_built_in(method):
        entry = BUILT_IN[name := method.partition("=")[0]]
        return NamedMethod(name, method, entry.effort, entry.family, entry.stacks)
    if ":" in method.strip(":"):
        return replace(_named_object(_import_object(method)), name=method.rpartition(":")[2])
    raise InputError(
        f"unknown method {method!r}: use {', '.join([*BUILT_IN, *score_names])}, "
        "path.py:object or module:object"
    )


def load_methods(methods: Any, score_names: Iterable[str] = ()) -> list[NamedMethod]:
    """From a list of methods, or a mapping that names them. Names that clash get a number."""
    if isinstance(methods, Mapping):
        return [
            replace(load_method(method, score_names), name=str(name))
            for name, method in methods.items()
        ]
    methods = list(methods) if isinstance(methods, (list, tuple)) else [methods]
    loaded = [
        (method, load_method(method, score_names))
        for index, method in enumerate(methods)
        if not isinstance(method, str) or method not in methods[:index]
    ]
    displaced = {named.name for _, named in loaded if not named.is_built_in} - RESERVED
    named_methods: dict[str, NamedMethod] = {}
    for method, named in loaded:
        if named.is_built_in and named.name in displaced:
            continue
        owns_name = named.is_built_in or (isinstance(method, str) and method == named.name)
        name, copies = named.name, 1
        while name in named_methods or (name in (*RESERVED, *score_names) and not owns_name):
            name = f"{named.name}-{(copies := copies + 1)}"
        named_methods[name] = replace(named, name=name)
    return list(named_methods.values())
