"""A user's method as bytes that carry its code, for a worker that lacks the user's files."""

import io
import pickle
import sys
import sysconfig
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, lru_cache
from pathlib import Path
from types import ModuleType
from typing import Any

import cloudpickle

from rejbench.methods.interface import Method
from rejbench.methods.loading import Entrant
from rejbench.settings import Costs, NetworkSettings

_CACHED: Any = type(lru_cache(print))


def _users_modules() -> list[ModuleType]:
    """Those that were not installed, and so cannot be expected on a worker."""
    found, standard = [], sysconfig.get_path("stdlib")
    for name, module in list(sys.modules.items()):
        file = getattr(module, "__dict__", {}).get("__file__") or ""
        if (
            file.endswith(".py")
            and Path(file).is_absolute()
            and not Path(file).is_relative_to(standard)
            and not {"site-packages", "dist-packages"} & set(Path(file).parts)
            and name.partition(".")[0] != "rejbench"
            and name == module.__name__
        ):
            found.append(module)
    return found


@dataclass(frozen=True)
class _Packed(Entrant):
    """Unpacked only as it runs, so that a library that the worker lacks fails this method alone."""

    def fresh(self, network: NetworkSettings, costs: Costs) -> Method:
        return Entrant(self.name, pickle.loads(self.source)).fresh(network, costs)


def _cached_again(function: Callable, parameters: dict[str, Any]) -> Callable:
    return lru_cache(**parameters)(function)


class _Pickler(cloudpickle.Pickler):
    """Adds functools' caches, which go empty."""

    def reducer_override(self, thing: Any) -> Any:
        if type(thing) is cached_property:
            return cached_property, (thing.func,), {"attrname": thing.attrname}
        by_value = type(thing) is _CACHED and thing.__module__ in {
            "__main__",
            *cloudpickle.list_registry_pickle_by_value(),
        }
        if by_value:
            return _cached_again, (thing.__wrapped__, thing.cache_parameters())
        return super().reducer_override(thing)


def packed(entrant: Entrant) -> Entrant:
    if entrant.is_built_in:
        return entrant
    before = cloudpickle.list_registry_pickle_by_value()
    modules = [module for module in _users_modules() if module.__name__ not in before]
    for module in modules:
        cloudpickle.register_pickle_by_value(module)
    try:
        _Pickler(buffer := io.BytesIO()).dump(entrant.source)
        return _Packed(entrant.name, buffer.getvalue())
    finally:
        for module in modules:
            cloudpickle.unregister_pickle_by_value(module)
