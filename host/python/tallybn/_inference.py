"""What a fitted model says: posteriors, evidence, and how it differs from another."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Unpack

import numpy as np

from . import keywords
from ._frames import Data, Frame, frame_of, given_order, state_labels, states_of
from ._job import Job
from ._library import (
    Array,
    DeviceError,
    Pointer,
    address_of,
    array_of,
    c_text,
    ffi,
    fields_of,
    label_of,
    lib,
    optional_text,
)
from ._network import Arc, Network, Source, network_of


@dataclass(frozen=True)
class Prediction:
    """The posterior of a column for each row."""

    frame: Frame  # the likeliest state, and a column P(target=state) for each state
    states: list[str]
    probabilities: Array  # by row and state; NaN in a row that the model rules out
    exact: bool
    standard_error: float  # the largest of any sampled probability
    accuracy: float  # over the rows that hold the target too; NaN if none does
    log_loss: float  # likewise, in nats a row


def posterior_columns(target: str, states: list[str], probabilities: Array) -> dict[str, Array]:
    return {f"P({target}={state})": probabilities[:, i] for i, state in enumerate(states)}


def posteriors_of(found: Pointer) -> Array:
    """Those of each row of a tbn_prediction."""
    posteriors = array_of(found.posteriors, found.case_count, found.state_count)
    return posteriors.take(array_of(found.cases, found.row_count), axis=0)


def predict_rows(job: Job, network: Network, table: Pointer, target: int) -> Pointer:
    arguments = (network._pointer, table, target, job.options("inference"))
    return job.make(lib.tbn_model_predict, job.context, *arguments)


def _query(job: Job, network: Network, given: Mapping[str, Any], target: int) -> Pointer:
    import pandas as pd

    evidence = np.full(len(network.nodes), -1, np.int32)
    for name, value in given.items():
        node = job.find_column(network._variables, name)
        if node == target:
            raise ValueError(f"{name!r} is the target, and cannot be given")
        if not pd.isna(value):
            cell = (network._pointer, node, c_text(label_of(value)))
            evidence[node] = job.fetch(lib.tbn_model_find_state, job.context, *cell)
    arguments = (network._pointer, address_of(evidence), target)
    found = job.make(lib.tbn_model_query, job.context, *arguments, job.options("inference"))
    if found.impossible_rows:
        raise ValueError("the query has no answer, as the model rules out what is given")
    return found


def predict(
    model: Source,
    data: "Data | None" = None,
    *,
    target: str,
    given: Mapping[str, object] | None = None,
    **options: Unpack[keywords.Predict],
) -> Prediction:
    """The posterior of `target` for each row, given whichever other cells the row has.

    Without data, there is one row, with the cells of `given`.
    """
    if data is not None and given is not None:
        raise ValueError("given asks a single query, which takes no data")
    network = network_of(model)
    with Job(options, keywords.Predict, device=False) as job:
        node = job.find_column(network._variables, target)
        if data is None:
            for group in keywords.Experiments, keywords.Table:
                job.refuse(group, "a single query; put its cells in a frame of one row")
            found = _query(job, network, {} if given is None else given, node)
        else:
            found = predict_rows(job, network, job.read_states(data, network), node)
        states = state_labels(network._variables, node)
        cases = array_of(found.cases, found.row_count)
        best = states_of(array_of(found.best, found.case_count)[cases], states, str(target), data)
        probabilities = posteriors_of(found)
        columns: dict[str, Any] = {target: best} | posterior_columns(target, states, probabilities)
        return Prediction(
            frame=frame_of(columns, data, aligned=True),
            states=states,
            probabilities=probabilities,
            exact=found.sampled_rows == 0,
            standard_error=found.standard_error,
            accuracy=found.accuracy,
            log_loss=found.log_loss,
        )


@dataclass(frozen=True)
class Evidence:
    """The log probability of the known cells of a table, in nats."""

    log_evidence: float
    exact: bool  # or else it is a lower bound
    standard_error: float
    weight: float  # of all the rows
    sampled_rows: int
    impossible_rows: int
    each: Array  # for each row; steps that share unknown cells have theirs at the last


def evidence(model: Source, data: Data, **options: Unpack[keywords.Evidence]) -> Evidence:
    """How probable the rows are, complete or not. Gaps and absent columns are summed over."""
    network = network_of(model)
    with Job(options, keywords.Evidence, device=False) as job:
        settings, table = job.options("evidence"), job.read_states(data, network)
        arguments = (network._pointer, table, settings)
        try:
            found = job.make(lib.tbn_model_evidence, job.context, ffi.NULL, *arguments)
        except DeviceError:  # only draws need one
            with Job(options, keywords.Evidence) as drawing:
                found = drawing.make(
                    lib.tbn_model_evidence, drawing.context, drawing.device, *arguments, own=False
                )
        totals = (
            "log_evidence",
            "exact",
            "standard_error",
            "weight",
            "sampled_rows",
            "impossible_rows",
        )
        each = array_of(found.row_log_evidence, found.row_count)[given_order(table)]
        return Evidence(**fields_of(found, *totals), each=each)


@dataclass(frozen=True)
class Comparison:
    """How network B differs from network A."""

    added: list[Arc]
    missing: list[Arc]
    reversed: list[Arc]  # as A has them
    shd: int  # between the equivalence classes
    kl: float  # of A from B, in nats; NaN if there is none
    kl_note: str | None  # why it is not finite
    divergence: float  # the alpha-beta divergence, if either of those was given
    divergence_note: str | None
    initial_shd: int | None  # between two dynamic models' first steps


def compare(a: Source, b: Source, **options: Unpack[keywords.Compare]) -> Comparison:
    """Says how two networks differ. Put the true one first."""
    first, second = network_of(a), network_of(b)
    with Job(options, keywords.Compare, device=False) as job:
        arguments = (first._pointer, second._pointer, job.options("difference"))
        found = job.make(lib.tbn_model_difference, job.context, *arguments)

        def arcs(kind: str, among: list[Arc]) -> list[Arc]:
            places = array_of(getattr(found.arcs, kind), getattr(found.arcs, f"{kind}_count"))
            return [among[place] for place in places]

        return Comparison(
            added=arcs("added", second.arcs),
            missing=arcs("missing", first.arcs),
            reversed=arcs("reversed", first.arcs),
            shd=found.arcs.distance,
            kl=found.kl.value,
            kl_note=optional_text(found.kl.note),
            divergence=found.divergence.value,
            divergence_note=optional_text(found.divergence.note),
            initial_shd=found.initial.distance if found.initial else None,
        )
