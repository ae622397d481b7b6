"""The built-in methods. Import strings keep torch unloaded until a network is wanted."""

from dataclasses import dataclass
from pkgutil import resolve_name

from rejbench.methods.interface import Method
from rejbench.settings import Costs, NetworkSettings


@dataclass(frozen=True)
class BuiltIn:
    source: str
    summary: str
    stacks: bool = False  # one of the paper's networks: made from settings, and trained together
    heavy: bool = False  # worth starting worker processes for


def _entry(source: str, summary: str, heavy: bool = False) -> BuiltIn:
    return BuiltIn(f"rejbench.methods.{source}", summary, heavy=heavy)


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
    "entropy": _entry("confidence:Entropy", "negative entropy"),
    "margin": _entry("confidence:Margin", "the top probability minus the second"),
    "doctor": _entry("confidence:Doctor", "the sum of squared probabilities (Granese et al. 2021)"),
    "max-logit": _entry("confidence:MaxLogit", "the largest logit (Hendrycks et al. 2022)"),
    "energy": _entry("confidence:Energy", "logsumexp of the logits (Liu et al. 2020)"),
    "temperature": _entry("confidence:Temperature", "MaxProb at the best-ranking temperature"),
    "pnorm": _entry(
        "confidence:PNorm", "the top centred logit over a p-norm (Cattelan and Silva 2024)"
    ),
    "rel-u": _entry("confidence:RelU", "a learned quadratic form of p (Dadalto et al. 2024)"),
    "trust-score": _entry(
        "distances:TrustScore", "a ratio of distances to neighbours (Jiang et al. 2018)", True
    ),
    "mahalanobis": _entry("distances:Mahalanobis", "nearness to a class's mean (Lee et al. 2018)"),
    "confidnet": _entry(
        "feature_networks:ConfidNet",
        "a network for the true class's probability (Corbière et al. 2019)",
        True,
    ),
    "sele": _entry(
        "feature_networks:Sele", "a network on a pairwise loss (Franc et al. 2023)", True
    ),
    "logistic": _entry("tabular:Logistic", "logistic regression on the tabular features", True),
    "boosted-trees": _entry("tabular:BoostedTrees", "LightGBM on the tabular features", True),
    "second-opinion": _entry(
        "ensembles:SecondOpinion", "a second classifier's view of the answer", True
    ),
    "ensemble": _entry("ensembles:Ensemble", "ours: MaxProb, trees and logistic regression", True),
    "ensemble-inputs": _entry(
        "ensembles:InputsEnsemble", "ours, with a classifier taught by right and wrong alone", True
    ),
    "ensemble-labels": _entry(
        "ensembles:LabelsEnsemble", "ours, with a classifier taught by class labels", True
    ),
}


def built_in(name: str, network: NetworkSettings, costs: Costs) -> Method:
    entry = BUILT_IN[name]
    make = resolve_name(entry.source)
    return make(network, costs) if entry.stacks else make()
