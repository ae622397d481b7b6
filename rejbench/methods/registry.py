"""The built-in methods. Import strings keep torch unloaded until a network is wanted."""

from dataclasses import dataclass
from pkgutil import resolve_name

from rejbench.methods.interface import Method
from rejbench.settings import Costs, NetworkSettings


@dataclass(frozen=True)
class BuiltIn:
    source: str
    summary: str
    is_network: bool = False  # made from the network settings and the costs; trains in a stack


BUILT_IN = {
    "maxprob": BuiltIn(
        "rejbench.methods.maxprob:MaxProb", "the predictor's probability for its own answer"
    ),
    "cross-entropy": BuiltIn(
        "rejbench.methods.network:cross_entropy", "a network that tells right from wrong", True
    ),
    "cost-sensitive": BuiltIn(
        "rejbench.methods.network:cost_sensitive",
        "a network for each cost, on cross-entropy weighted by that cost",
        True,
    ),
    "surrogate": BuiltIn(
        "rejbench.methods.network:surrogate",
        "a network for each cost, on the surrogate loss of Mohri et al. (2024)",
        True,
    ),
}


def built_in(name: str, network: NetworkSettings, costs: Costs) -> Method:
    entry = BUILT_IN[name]
    make = resolve_name(entry.source)
    return make(network, costs) if entry.is_network else make()
