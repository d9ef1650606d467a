"""Learning a network's graph, and fitting its tables."""

import copy
import os
from collections.abc import Mapping
from pathlib import Path
from typing import Unpack

from . import keywords
from ._confidence import audit_of
from ._frames import Coded, Data, Frame, frame_of
from ._job import Job
from ._library import Pointer, array_of, c_text, ffi, fields_in, fields_of, lib, listed, text_of
from ._model import Model
from ._network import Arc, Network, Source, arcs_of, network_of, node_names


def _name_data(job: Job, model: Pointer, data: Data) -> None:
    if isinstance(data, str | os.PathLike) and data != "-":
        name = os.fsencode(Path(data).name).decode(errors="replace").encode()
        job.call(lib.tbn_model_set_setting, job.context, model, b"data", name)


def _take_model(found: Pointer) -> Pointer:
    model, found.model = found.model, ffi.NULL
    return ffi.gc(model, lib.tbn_model_destroy)


class Learned(Model):
    """A model, with what its search found."""

    reversible: list[Arc]  # the arcs whose direction neither the data nor the knowledge fix
    prior: float  # what the prior over graphs adds to the score
    rows: int  # that were used
    families: int  # that were scored
    search: str
    stopped: str  # why
    seconds: dict[str, float]  # load, setup and compute
    device: str

    # From a bootstrap: from, to, strength and direction, for the arcs and then for other pairs.
    strengths: Frame | None = None
    replicates: int
    threshold: float

    # From a table in time, where all the above is the transition network's.
    lag_scores: list[float]  # with max_lags: the best score with 1, 2, ... lags
    discount: float  # as given or chosen
    arc_weights: Frame | None = None  # as the arcs of an audit
    time_adds: Frame | None = None  # node, dl, dq_aic, dq_bic, drift
    memory_trials: Frame | None = None  # node, table_log_loss, memory_log_loss, standard_error

    def __init__(self, job: Job, found: Pointer, data: Data) -> None:
        super().__init__(_take_model(found))
        self.reversible = [arc for i, arc in enumerate(arcs_of(found.graph)) if found.reversible[i]]
        self.prior, self.rows, self.families = found.prior, found.rows, found.families
        self.search, self.stopped = text_of(found.search), text_of(lib.tbn_stop_name(found.stopped))
        self.seconds = job.seconds()
        self.device = text_of(lib.tbn_device_describe(job.device).name)
        self.replicates, self.threshold = found.replicates, found.threshold
        self.lag_scores = array_of(found.lag_scores, found.lag_score_count).tolist()
        self.discount = found.discount
        if found.audit:
            audit = audit_of(found.audit, "", data)
            self.arc_weights, self.time_adds = audit.arcs, audit.time_adds
        if found.memory_trials:
            trials = array_of(found.memory_trials, found.memory_trial_count)
            self.memory_trials = frame_of(
                {"node": self.nodes[: len(trials)]} | fields_in(trials), data
            )
        if found.replicates:
            pairs, names = array_of(found.strengths, found.strength_count), node_names(found.graph)
            ends = {end: Coded(pairs["arc"][end], names) for end in ("from", "to")}
            self.strengths = frame_of(ends | {k: pairs[k] for k in ("strength", "direction")}, data)


def learn_table(job: Job, table: Pointer, settings: Pointer, data: Data) -> Learned:
    found = job.make(lib.tbn_learn, job.context, job.device, table, settings)
    _name_data(job, found.model, data)
    return Learned(job, found, data)


def learn(data: Data, **options: Unpack[keywords.Learn]) -> Learned:
    """Searches for the graph with the highest score, and fits it."""
    with Job(options, keywords.Learn) as job:
        settings = job.options("learn")
        return learn_table(job, job.read(data, tidy=True), settings, data)


def apply_network(job: Job, data: Data, source: Source, fit: bool) -> Model:
    """Scores a graph on the data, and may fit it."""
    network, settings = network_of(source), job.options("learn")
    settings.graph_only = not fit
    arguments = (job.device, job.read(data, network, tidy=fit), network._pointer, settings)
    made = ffi.new("tbn_model **")
    try:
        job.fetch(lib.tbn_learn_parameters, job.context, *arguments, made)
    finally:
        model = ffi.gc(made[0], lib.tbn_model_destroy)
    return Model(model)


class HiddenFit(Model):
    """A model that has hidden nodes, or was fitted by the bound."""

    rows: int
    samples: int  # that the bound drew for a row, or 0 after exact EM
    log_evidence: float  # of the data
    exact: bool  # or else that is a lower bound
    starts: list[float]  # the log evidence at which each start ended

    def __init__(self, found: Pointer) -> None:
        super().__init__(_take_model(found))
        vars(self).update(fields_of(found, "rows", "samples", "log_evidence", "exact"))
        self.starts = array_of(found.start_log_evidence, found.start_count).tolist()
        self._score: float = found.score

    @property
    def score(self) -> float:
        """BIC, with the log evidence as the likelihood."""
        return self._score


def _hide(job: Job, source: Source) -> Network:
    """The caller's own model stays as it is."""
    nodes = job.keywords.get("hidden", ())
    network = copy.copy(source) if nodes and isinstance(source, Network) else network_of(source)
    for node in listed(nodes):
        states = nodes[node] if isinstance(nodes, Mapping) else 0
        job.call(lib.tbn_model_hide, job.context, network._pointer, c_text(node), states)
    return network


def fit(data: Data, network: Source, **options: Unpack[keywords.Fit]) -> Model:
    """Fits the probabilities of a given graph. Hidden nodes or `samples` give a HiddenFit."""
    with Job(options, keywords.Fit) as job:
        graph, settings = _hide(job, network), job.options("hidden")
        choices = (graph._pointer, settings, job.options("learn"))
        model: Model
        if job.fetch(lib.tbn_hidden_wanted, job.context, *choices):
            arguments = (job.device, job.read(data, graph, tidy=True), graph._pointer, settings)
            model = HiddenFit(job.make(lib.tbn_learn_hidden, job.context, *arguments))
        else:
            model = apply_network(job, data, graph, fit=True)
        _name_data(job, model._pointer, data)
        return model
