"""Contingency tables, measures of information, and the devices that count them."""

from dataclasses import dataclass
from typing import Any, Unpack

import numpy as np

from . import keywords
from ._frames import Coded, Data, Frame, column_names, frame_of, spare_name, state_labels, states_of
from ._job import Job
from ._library import (
    Array,
    DeviceError,
    FilePath,
    Pointer,
    address_of,
    array_of,
    ffi,
    fields_of,
    lib,
    listed,
    new_array,
    text_of,
)
from ._session import callback


def _make_view(job: Job, table: Pointer, columns: list[int]) -> Pointer:
    """It has these columns alone, so that a gap elsewhere costs no row."""
    for place, column in enumerate(columns):
        if column in columns[:place]:
            raise ValueError(f"the column {column_names(table)[column]!r} is named twice")
    options = ffi.new("tbn_view_options *")
    lib.tbn_view_options_init(options)
    options.columns = job.array("tbn_view_column", [(column, 0) for column in columns])
    options.column_count = len(columns)
    return job.make(lib.tbn_view_create, job.device, table, options)


def count(data: Data, *names: str, **options: Unpack[keywords.Counting]) -> Frame:
    """The occupied cells of the columns' contingency table, each with its `count`."""
    if not names:
        raise TypeError("count needs the name of a column")
    with Job({"columns": names} | options, keywords.Counting) as job:
        table = job.read(data)
        sources = [job.find_column(table, name) for name in names]
        columns: dict[str, Any] = {}

        def take(_data: Pointer, _index: int, cells: Pointer) -> Any:
            states, names = array_of(cells.states, cells.count, cells.size), column_names(table)
            for source, codes in zip(sources, states.T, strict=True):
                name = names[source]
                columns[name] = states_of(codes, state_labels(table, source), name, data)
            columns[spare_name("count", columns)] = array_of(cells.weights, cells.count)
            return lib.TBN_OK

        sets = [(job.array("uint32_t", list(range(len(names)))), len(names))]
        view, taker = _make_view(job, table, sources), callback("tbn_cells_callback", take)
        job.call(lib.tbn_view_count, view, sets, 1, taker, ffi.NULL)
        return frame_of(columns, data)


def _entropies(job: Job, measures: Pointer, size: int, given: Pointer) -> Array:
    values, families = np.empty(size), [(x, len(given), given) for x in range(size)]
    job.call(lib.tbn_info_entropy, measures, families, size, address_of(values))
    return values


def _pairs(job: Job, measures: Pointer, names: list[str], given: Pointer) -> dict[str, Any]:
    x, y = np.triu_indices(len(names), 1)
    pairs, tests = new_array("tbn_pair", len(x)), new_array("tbn_dependence", len(x))
    pairs["x"], pairs["y"], pairs["given"] = x, y, (int(ffi.cast("uintptr_t", given)), len(given))
    job.call(lib.tbn_info_test, measures, address_of(pairs), len(x), address_of(tests))
    columns = {"x": Coded(x, names), "y": Coded(y, names), "information": tests["information"]}
    columns |= {"g2": tests["statistic"]} | {k: tests[k] for k in ("degrees", "p_value")}
    return columns | {"rows": tests["weight"]}


def info(
    data: Data,
    *names: str,
    given: keywords.Names = (),
    entropy: bool = False,
    matrix: bool = False,
    heat_map: FilePath | None = None,
    **options: Unpack[keywords.Counting],
) -> Frame:
    """Mutual information and the G2 test for each pair of the named columns, or of all.

    `entropy` gives each column's entropy instead, and `matrix` a square table with entropies on
    its diagonal. `heat_map` draws that table in an SVG file too.
    """
    if entropy and matrix:
        raise TypeError("ask for entropy or for matrix, not both")
    given = listed(given)
    with Job({"columns": (*names, *given) if names else None} | options, keywords.Counting) as job:
        table = job.read(data, pairwise=True)
        labels = column_names(table)
        fixed = [job.find_column(table, name) for name in given]
        others = (column for column in range(len(labels)) if column not in fixed)
        measured = [job.find_column(table, name) for name in names] or list(others)
        if not measured:
            raise ValueError("every column is given, so none is left to measure")
        view = _make_view(job, table, measured + fixed)
        measures = job.make(lib.tbn_info_create, view)
        labels = [labels[column] for column in measured]
        size, width = len(measured), len(measured) + len(fixed)
        held = job.array("uint32_t", list(range(size, width)))
        if matrix or heat_map is not None:
            values = np.empty((width, width))
            job.call(lib.tbn_info_matrix, measures, (held, len(held)), address_of(values))
        if heat_map is not None:
            with job.output(heat_map) as stream:
                job.call(lib.tbn_info_draw, job.context, view, address_of(values), size, stream)
        if matrix:
            columns = dict(zip(labels, values[:size, :size], strict=True))
            return frame_of({spare_name("column", labels): labels} | columns, data)
        if entropy or size == 1:
            return frame_of(
                {"column": labels, "entropy": _entropies(job, measures, size, held)}, data
            )
        return frame_of(_pairs(job, measures, labels, held), data)


@dataclass(frozen=True)
class Device:
    """An OpenCL device. Its index, or part of its name, is a value for the keyword `device`."""

    index: int
    name: str
    platform: str
    driver: str
    is_gpu: bool
    is_default: bool
    in_all: bool  # device="all" uses it
    compute_units: int
    memory: int  # bytes
    skipped: str | None  # why it cannot be used
    fault: str | None  # why it failed its self-test


def _self_test(job: Job, index: int) -> str | None:
    options, device = job.options("device"), ffi.new("tbn_device **")
    options.device, options.retest = job.string(index), True
    try:
        job.call(lib.tbn_device_open, job.context, options, device)
    except DeviceError as error:
        return str(error)
    finally:
        lib.tbn_device_close(device[0])
    return None


def devices(*, test: bool = False, **options: Unpack[keywords.Device]) -> list[Device]:
    """Lists the devices, or the one chosen. `test` runs their self-tests, which takes seconds."""
    with Job(options, keywords.Device, device=options.get("device") is not None) as job:
        if job.device:
            job.call(lib.tbn_device_wait, job.device)
        size = job.fetch(lib.tbn_device_list, job.context, ffi.NULL, 0)
        found = ffi.new("tbn_device_info[]", size)
        job.fetch(lib.tbn_device_list, job.context, found, size)
        chosen = text_of(lib.tbn_device_describe(job.device).name) if job.device else None
        return [
            Device(
                index=index,
                **fields_of(it),
                fault=_self_test(job, index) if test and not it.skipped else None,
            )
            for index, it in enumerate(found)
            if chosen is None or text_of(it.name) in chosen
        ]
