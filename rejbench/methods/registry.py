"""The built-in methods. Import strings keep torch unloaded until a network is wanted."""

from dataclasses import dataclass
from pkgutil import resolve_name

from rejbench.methods.interface import Method
from rejbench.settings import Costs, NetworkSettings

MODEL_EFFORT = 10_000  # of running a language model


@dataclass(frozen=True)
class BuiltIn:
    source: str  # a file in builtin/, and the class or function there that makes the method
    summary: str
    # Rough training time for each input value. Above 0, it is worth starting workers for.
    effort: float = 0
    family: str = ""  # a family's methods run in one job, and share work

    @property
    def module(self) -> str:
        return f"rejbench.methods.builtin.{self.source.partition(':')[0]}"

    @property
    def takes_a_model(self) -> bool:
        """As NAME=MODEL."""
        return self.source.startswith("judging:")

    @property
    def needs_a_model(self) -> bool:
        return self.takes_a_model or self.source.startswith("text_ensemble:")

    @property
    def stacks(self) -> bool:
        """One of the paper's networks: made from settings, and trained together."""
        return self.family == "paper"


BUILT_IN = {
    "maxprob": BuiltIn("maxprob:MaxProb", "the predictor's probability for its own answer"),
    "cross-entropy": BuiltIn(
        "paper_losses:cross_entropy",
        "a network that tells right from wrong",
        effort=2,
        family="paper",
    ),
    "cost-sensitive": BuiltIn(
        "paper_losses:cost_sensitive",
        "a network for each cost, on cross-entropy weighted by that cost",
        effort=10,
        family="paper",
    ),
    "surrogate": BuiltIn(
        "paper_losses:surrogate",
        "a network for each cost, on the surrogate loss of Mohri et al. (2024)",
        effort=10,
        family="paper",
    ),
    "entropy": BuiltIn("confidence:Entropy", "negative entropy"),
    "margin": BuiltIn("confidence:Margin", "the top probability minus the second"),
    "doctor": BuiltIn(
        "confidence:Doctor", "the sum of squared probabilities (Granese et al. 2021)"
    ),
    "max-logit": BuiltIn("confidence:MaxLogit", "the largest logit (Hendrycks et al. 2022)"),
    "energy": BuiltIn("confidence:Energy", "logsumexp of the logits (Liu et al. 2020)"),
    "temperature": BuiltIn("confidence:Temperature", "MaxProb at the best-ranking temperature"),
    "pnorm": BuiltIn(
        "confidence:PNorm", "the top centred logit over a p-norm (Cattelan and Silva 2024)"
    ),
    "rel-u": BuiltIn("confidence:RelU", "a learned quadratic form of p (Dadalto et al. 2024)"),
    "mean-logprob": BuiltIn("generated:MeanLogProb", "the mean token log-probability"),
    "min-logprob": BuiltIn("generated:MinLogProb", "the lowest token log-probability"),
    "agreement": BuiltIn("generated:Agreement", "word overlap with the row's other outputs"),
    "overlap": BuiltIn("generated:Overlap", "the share of the output's words that the input has"),
    "trust-score": BuiltIn(
        "distances:TrustScore", "a ratio of distances to neighbours (Jiang et al. 2018)", effort=1
    ),
    "mahalanobis": BuiltIn("distances:Mahalanobis", "nearness to a class's mean (Lee et al. 2018)"),
    "relative-mahalanobis": BuiltIn(
        "distances:RelativeMahalanobis", "the same, against all rows' mean (Ren et al. 2021)"
    ),
    "knn": BuiltIn("distances:Knn", "nearness to training rows (Sun et al. 2022)", effort=1),
    "vim": BuiltIn("residuals:Vim", "energy, minus the features' residual (Wang et al. 2022)"),
    "sirc": BuiltIn(
        "residuals:Sirc", "MaxProb, lowered by a large residual (Xia and Bouganis 2022)"
    ),
    "sample-mean": BuiltIn("sampled:SampleMean", "the samples' mean probability for the answer"),
    "sample-entropy": BuiltIn("sampled:SampleEntropy", "negative entropy of the samples' mean"),
    "mutual-information": BuiltIn(
        "sampled:MutualInformation", "how little the samples disagree (Gal et al. 2017)"
    ),
    "confidnet": BuiltIn(
        "feature_networks:ConfidNet",
        "a network for the true class's probability (Corbière et al. 2019)",
        effort=4,
    ),
    "sele": BuiltIn(
        "feature_networks:Sele", "a network on a pairwise loss (Franc et al. 2023)", effort=5
    ),
    "logistic": BuiltIn(
        "tabular:Logistic", "logistic regression on the tabular features", effort=1
    ),
    "boosted-trees": BuiltIn("tabular:BoostedTrees", "LightGBM on the tabular features", effort=1),
    "second-opinion": BuiltIn(
        "second_opinion:SecondOpinion",
        "a second classifier's view of the answer",
        effort=1,
        family="ensembles",
    ),
    "ensemble": BuiltIn(
        "ensembles:Ensemble",
        "ours: MaxProb, other formulas, trees and logistic regression",
        effort=3,
        family="ensembles",
    ),
    "ensemble-inputs": BuiltIn(
        "input_ensembles:InputsEnsemble",
        "ours, with a classifier taught by right and wrong alone",
        effort=8,
        family="ensembles",
    ),
    "ensemble-labels": BuiltIn(
        "input_ensembles:LabelsEnsemble",
        "ours, with a classifier taught by class labels",
        effort=8,
        family="ensembles",
    ),
    "entailment": BuiltIn(
        "judging:Entailment",
        "an NLI model's log-odds that the input supports the output",
        effort=MODEL_EFFORT,
    ),
    "p-true": BuiltIn(
        "judging:PTrue",
        "a language model's log-odds that the output is true (Kadavath et al. 2022)",
        effort=MODEL_EFFORT,
    ),
    "semantic-entropy": BuiltIn(
        "judging:SemanticEntropy",
        "negative entropy over the meanings of sampled outputs (Kuhn et al. 2023)",
        effort=MODEL_EFFORT,
    ),
    "ensemble-text": BuiltIn(
        "text_ensemble:TextEnsemble",
        "ours: entailment, p-true, word overlap and a fine-tuned model",
        effort=MODEL_EFFORT / 2,  # after the others, whose stored outputs it reads
    ),
}
# Those that run unless others are named. The rest download a model.
DEFAULT_METHODS = tuple(name for name, entry in BUILT_IN.items() if not entry.needs_a_model)
# A user's own score or method may have any other name, and then takes that built-in's place.
RESERVED = frozenset(
    """maxprob cross-entropy cost-sensitive surrogate entropy margin doctor max-logit energy
    temperature pnorm rel-u mean-logprob min-logprob agreement overlap trust-score mahalanobis
    confidnet sele logistic boosted-trees second-opinion ensemble ensemble-inputs ensemble-labels
    """.split()  # noqa: SIM905
)
BUILT_IN_MODULES = sorted({entry.module for entry in BUILT_IN.values()})


def is_built_in(method: object) -> bool:
    """A name, or NAME=MODEL for a method that takes one."""
    name, mark, model = method.partition("=") if isinstance(method, str) else ("", "", "")
    return name in BUILT_IN and (not mark or (bool(model) and BUILT_IN[name].takes_a_model))


def built_in(method: str, network: NetworkSettings, costs: Costs) -> Method:
    name, _, model = method.partition("=")
    entry = BUILT_IN[name]
    make = resolve_name(f"rejbench.methods.builtin.{entry.source}")
    if entry.takes_a_model:
        return make(model)
    return make(network, costs) if entry.stacks else make()
