"""The keywords that functions share. Each is a flag of the command line, with _ in place of -.

`tallybn COMMAND --help` explains them. None, or no keyword, takes the flag's default.
"""

from collections.abc import Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Literal, TypeAlias, TypedDict

from ._library import FilePath

if TYPE_CHECKING:
    from ._network import Source

Names: TypeAlias = str | Iterable[str]
# An arc is a pair of names or "A->B", where * stands for every node. A path is a list of them.
Arcs: TypeAlias = FilePath | tuple[str, str] | Iterable[FilePath | tuple[str, str]]


class Table(TypedDict, total=False):
    columns: Names | None
    drop: Names | None
    keep: Names | None
    categorical: Names | None
    states: Mapping[str, Iterable[object]] | None
    bin: Names | None
    bins: int | None
    binning: Literal["quantiles", "widths"] | None
    cuts: Mapping[str, Iterable[float]] | None
    counts: str | None
    weights: str | None
    na: str | float | Iterable[str | float] | None
    spelling: Literal["refuse", "keep", "fold"] | None
    gaps: Literal["em", "drop", "state"] | None
    encoding: str | None
    separator: str | None
    decimal: Literal[".", ","] | None
    skip: int | None
    header: int | None
    footer: int | None


class Time(TypedDict, total=False):
    time: str | None
    id: str | None
    step: str | float | None
    events: bool | None
    date_order: Literal["detect", "dmy", "mdy", "ymd"] | None


class Device(TypedDict, total=False):
    device: str | int | None
    kernel_shape: Literal["auto", "cpu", "gpu"] | None


class Counting(Table, Device, total=False):
    pass


class Score(TypedDict, total=False):
    score: str | None
    ess: float | None
    penalty: float | None
    gamma: float | None
    confidence: float | None
    pseudo_count: float | None


class Scoring(Score, Counting, total=False):
    prior_network: "Source | None"


class ScoringInTime(Scoring, Time, total=False):
    pass


class Estimator(TypedDict, total=False):
    estimator: Literal["smoothed", "mle", "bdeu", "dirichlet"] | None


class Knowledge(TypedDict, total=False):
    max_parents: int | None
    require: Arcs | None
    forbid: Arcs | None
    tier: Sequence[Names] | None  # all the tiers, earliest first
    arc_penalty: float | None
    arc_prior: FilePath | Iterable[FilePath] | Mapping[tuple[str, str], float] | None
    interventions: str | None


class Search(Knowledge, total=False):
    search: str | None
    effort: float | None
    seed: int | None


class Dynamic(Time, total=False):
    discount: float | Literal["auto"] | None


class Learn(Search, Scoring, Estimator, Dynamic, total=False):
    start: "Source | None"
    time_limit: float | None
    restarts: int | None
    bootstrap: int | None
    threshold: float | None
    lags: int | None
    max_lags: int | None
    no_same_step: bool | None
    block: int | None
    memory: bool | None
    memory_lags: int | None


class Hidden(TypedDict, total=False):
    hidden: Names | Mapping[str, int] | None  # nodes, and perhaps their numbers of states
    starts: int | None
    samples: int | None
    alpha: float | None
    repeats: int | None
    batch: int | None
    epochs: int | None


class Experiments(TypedDict, total=False):
    interventions: str | None  # "" for none; by default the network's own


class Given(Scoring, Experiments, total=False):
    pass


class Fit(Given, Estimator, Hidden, Dynamic, total=False):
    seed: int | None


class Audit(Given, Time, total=False):
    pass


class RankScores(Search, Score, Estimator, Counting, total=False):
    pass


class ParentSets(Knowledge, Scoring, total=False):
    prune: bool | None


class Inference(TypedDict, total=False):
    memory: int | None  # MiB
    samples: int | None
    seed: int | None


class Predict(Inference, Experiments, Table, total=False):
    pass


class Sequences(Table, Time, total=False):
    pass


class Forecast(Inference, Experiments, Sequences, total=False):
    steps: int | None
    target: Names | None


class Evidence(Inference, Experiments, Sequences, Device, total=False):
    alpha: float | None
    repeats: int | None
    refits: int | None


class Compare(TypedDict, total=False):
    alpha: float | None
    beta: float | None
    memory: int | None  # MiB
    slices: int | None


class Fill(Experiments, Sequences, Device, total=False):
    draw: bool | None
    seed: int | None


class Memory(Sequences, Device, total=False):
    inputs: Names | None
    link: Literal["linear", "guess-forget"] | None
    lags: int | None
    kernel: Literal["auto", "ridge", "diagonal", "tc", "dc", "laguerre", "meixner"] | None
    pole: float | None
    order: float | None
    item: str | None
    group: str | None
    right: str | None
    learners: Literal["auto", "pooled", "group"] | None
