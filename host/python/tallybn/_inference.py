"""What a fitted model says: posteriors, and how it differs from another."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, Unpack

import numpy as np

from . import keywords
from ._frames import Coded, Data, Frame, frame_of, state_labels
from ._job import Job
from ._library import (
    Array,
    Pointer,
    address_of,
    array_of,
    c_text,
    label_of,
    lib,
    text_of,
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


def _query(job: Job, network: Network, given: Mapping[str, object], target: int) -> Pointer:
    evidence = np.full(len(network.nodes), -1, np.int32)
    for name, value in given.items():
        node = job.find_column(network._variables, name)
        if node == target:
            raise ValueError(f"{name!r} is the target, and cannot be given")
        if value is not None and value == value:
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
    if data is not None and given:
        raise ValueError("given asks a single query, which takes no data")
    network = network_of(model)
    with Job(options, keywords.Predict, device=False) as job:
        node = job.find_column(network._variables, target)
        if data is None:
            found = _query(job, network, given or {}, node)
        else:
            found = predict_rows(job, network, job.read_states(data, network), node)
        states = state_labels(network._variables, node)
        cases = array_of(found.cases, found.row_count)
        best = Coded(array_of(found.best, found.case_count)[cases], states)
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
class Comparison:
    """How network B differs from network A."""

    added: list[Arc]
    missing: list[Arc]
    reversed: list[Arc]  # as A has them
    shd: int  # between the equivalence classes
    kl: float  # of A from B, in nats; NaN if there is none
    kl_note: str | None  # why it is not finite
    initial_shd: int | None  # between two dynamic models' first steps


def compare(
    a: Source, b: Source, *, memory: int = lib.TBN_DEFAULT_DIVERGENCE_MIB, slices: int | None = None
) -> Comparison:
    """Says how two networks differ. Put the true one first."""
    first, second = network_of(a), network_of(b)
    with Job({"memory": memory}, keywords.Inference, device=False) as job:
        models = [first._pointer, second._pointer]
        found, initial = job.make(lib.tbn_model_compare, job.context, *models), None
        if all(dynamics := list(map(lib.tbn_model_dynamics, models))):
            initial = job.make(
                lib.tbn_model_compare, job.context, *(d.initial for d in dynamics)
            ).distance
            slices = slices or 1 + max(d.lags for d in dynamics)
            with suppress(ValueError):  # one has a memory, as the divergence will say
                models = [job.make(lib.tbn_model_unroll, job.context, it, slices) for it in models]
        options = job.options("inference")
        try:
            kl = job.fetch(lib.tbn_model_divergence, job.context, *models, options)
        except ValueError:  # the arcs are still worth having
            kl = float("nan")
        note = None if np.isfinite(kl) else text_of(lib.tbn_context_message(job.context))

        def arcs(kind: str, among: list[Arc]) -> list[Arc]:
            return [among[getattr(found, kind)[i]] for i in range(getattr(found, f"{kind}_count"))]

        changes = arcs("added", second.arcs), arcs("missing", first.arcs)
        return Comparison(*changes, arcs("reversed", first.arcs), found.distance, kl, note, initial)
