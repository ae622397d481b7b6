"""A user's method as bytes that carry its code, for a worker that lacks the user's files."""

import pickle
import sys
import sysconfig
from dataclasses import dataclass
from pathlib import Path
from types import ModuleType

from rejbench.methods.interface import Method
from rejbench.methods.loading import Entrant
from rejbench.settings import Costs, NetworkSettings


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


def packed(entrant: Entrant) -> Entrant:
    import cloudpickle  # comes with Dask

    if entrant.is_built_in:
        return entrant
    before = cloudpickle.list_registry_pickle_by_value()
    modules = [module for module in _users_modules() if module.__name__ not in before]
    for module in modules:
        cloudpickle.register_pickle_by_value(module)
    try:
        return _Packed(entrant.name, cloudpickle.dumps(entrant.source))
    finally:
        for module in modules:
            cloudpickle.unregister_pickle_by_value(module)
