"""Rows that a model draws, and the steps that it expects."""

from collections.abc import Iterable
from contextlib import suppress
from typing import Any, Unpack

import numpy as np

from . import keywords
from ._frames import (
    Coded,
    Data,
    Frame,
    cells_named,
    column_of,
    frame_of,
    holds_text,
    state_labels,
    table_columns,
)
from ._job import Job
from ._library import Array, Pointer, array_of, ffi, lib, text_of
from ._network import Source, network_of
from ._session import Session


def _column(texts: list[str], codes: Array, source: Any = None) -> Coded | Array:
    """Times or subjects, as numbers if they all are, or as the `source` column has them."""
    if source is not None and column_of(source[:1]).instants:
        return np.array(texts, "M8[us]").take(codes)
    with suppress(ValueError, OverflowError):
        numbers = np.array(texts, np.int64)
        if numbers.astype(str).tolist() == texts and not holds_text(source):
            return numbers.take(codes)
    labels, merged = np.unique(texts, return_inverse=True)
    return Coded(merged[codes], labels.tolist())


def _times(table: Pointer, moments: Iterable[tuple[int, int]]) -> list[str]:
    """The time that lies so many steps after each row."""
    text = ffi.new("char[]", lib.TBN_TIME_SIZE)
    return [text_of(lib.tbn_table_time(table, row, steps, text)) for row, steps in moments]


def _subjects(sequences: Pointer) -> list[str]:
    return [text_of(label) for label in sequences.subject_labels[0 : sequences.subject_count]]


def sample(
    model: Source, rows: int, *, steps: int | None = None, seed: int = lib.TBN_DEFAULT_SAMPLE_SEED
) -> Frame:
    """Draws rows or, from a dynamic model, sequences of so many steps.

    With one seed, a longer sample starts with the rows of a shorter one.
    """
    network = network_of(model)
    with Session() as session:
        start = (session.context, network._pointer, seed)
        if not steps and not lib.tbn_model_dynamics(network._pointer):
            return frame_of(table_columns(session.make(lib.tbn_model_sample, *start, 0, rows)))
        table = session.make(lib.tbn_model_sample_sequences, *start, steps or 0, 0, rows)
        sequences, columns = lib.tbn_table_sequences(table), {}
        if sequences.id:
            subjects = array_of(sequences.subjects, rows)
            columns[text_of(sequences.id)] = _column(_subjects(sequences), subjects)
        if sequences.time:  # the first subject has every time
            times = _times(table, ((row, 0) for row in range(rows and sequences.subject_starts[1])))
            columns[text_of(sequences.time)] = _column(times, array_of(sequences.history, rows))
        return frame_of(columns | table_columns(table))


def forecast(model: Source, data: Data, **options: Unpack[keywords.Forecast]) -> Frame:
    """The probability of each state at each of the `steps` after each subject's last row.

    Returns subject, time, ahead, column, state, probability and standard_error.
    """
    network = network_of(model)
    with Job(options, keywords.Forecast, device=False) as job:
        settings = job.options("forecast", network._pointer)
        table = job.read_states(data, network)
        found = job.make(lib.tbn_model_forecast, job.context, network._pointer, table, settings)
        sequences, nodes = lib.tbn_table_sequences(table), network.nodes
        shape = (found.subject_count, found.steps, found.state_count)
        subject, step, state = np.indices(shape, np.int32).reshape(3, -1)
        ends = sequences.subject_starts[1 : found.subject_count + 1]
        times = _times(
            table, ((end - 1, 1 + ahead) for end in ends for ahead in range(found.steps))
        )
        targets = array_of(found.targets, found.target_count)
        labels = [state_labels(network._variables, target) for target in targets]
        names, merged = np.unique([label for some in labels for label in some], return_inverse=True)
        ids, clock = (
            cells_named(data, text_of(name)) if name else None
            for name in (sequences.id, sequences.time)
        )
        columns: dict[str, Any] = {
            "subject": _column(_subjects(sequences), subject, ids),
            "time": _column(times, subject * found.steps + step, clock),
            "ahead": step + 1,
            "column": Coded(targets.repeat(list(map(len, labels)))[state], nodes),
            "state": Coded(merged[state], names.tolist()),
        }
        cases = array_of(found.cases, found.subject_count)
        for title, values in ("probability", found.probabilities), ("standard_error", found.errors):
            columns[title] = array_of(values, found.case_count, *shape[1:])[cases].ravel()
        if not sequences.id:
            del columns["subject"]
        return frame_of(columns, data)
