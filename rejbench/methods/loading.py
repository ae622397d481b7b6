"""Whatever a user calls a method, as a named source of fresh copies."""

import copy
import importlib.util
import sys
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from rejbench.errors import InputError
from rejbench.methods.adapters import ScoreColumn, as_method
from rejbench.methods.interface import Method
from rejbench.methods.registry import BUILT_IN, built_in
from rejbench.settings import Costs, NetworkSettings


@dataclass(frozen=True)
class Entrant:
    name: str
    source: Any  # the name of a built-in method, or the user's object

    @property
    def is_built_in(self) -> bool:
        return isinstance(self.source, str)

    @property
    def is_fine_tuned(self) -> bool:
        return type(self.source).__module__ == "rejbench.methods.fine_tuned"

    @property
    def stack(self) -> str:
        """Entrants with the same name here train together."""
        return "paper" if self.is_built_in and BUILT_IN[self.source].stacks else ""

    @property
    def is_heavy(self) -> bool:
        return BUILT_IN[self.source].heavy if self.is_built_in else self.is_fine_tuned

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
    assert spec is not None and spec.loader is not None
    sys.modules[name] = module = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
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


def load_entrant(method: Any, score_names: Iterable[str] = ()) -> Entrant:
    if not isinstance(method, str):
        name = getattr(method, "name", None) or getattr(method, "__name__", type(method).__name__)
        return Entrant(str(name), method)
    if method in score_names:
        if method in BUILT_IN:
            raise InputError(f"the score {method} has a built-in method's name: rename it")
        return Entrant(method, ScoreColumn(method))
    if method in BUILT_IN:
        return Entrant(method, method)
    if ":" in method.strip(":"):
        return Entrant(method.rpartition(":")[2], _import_object(method))
    raise InputError(
        f"unknown method {method!r}: use {', '.join([*BUILT_IN, *score_names])}, "
        "path.py:object or module:object"
    )


def load_entrants(methods: Any, score_names: Iterable[str] = ()) -> list[Entrant]:
    """From a list of methods, or a mapping that names them. Names that clash get a number."""
    if isinstance(methods, Mapping):
        return [
            Entrant(str(name), load_entrant(method, score_names).source)
            for name, method in methods.items()
        ]
    methods = list(methods) if isinstance(methods, (list, tuple)) else [methods]
    entrants: dict[str, Entrant] = {}
    for index, method in enumerate(methods):
        if isinstance(method, str) and method in methods[:index]:
            continue
        entrant = load_entrant(method, score_names)
        owns_name = isinstance(method, str) and method == entrant.name
        name, copies = entrant.name, 1
        while name in entrants or (name in (*BUILT_IN, *score_names) and not owns_name):
            name = f"{entrant.name}-{(copies := copies + 1)}"
        entrants[name] = Entrant(name, entrant.source)
    return list(entrants.values())
