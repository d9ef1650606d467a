"""Filling in the missing cells of a table."""

import os
import unicodedata
from typing import Any, Unpack

import numpy as np

from . import keywords
from ._frames import Data, Frame, column_names, is_polars, named_cells, state_labels
from ._job import Job
from ._library import Array, FilePath, array_of, lib
from ._network import Source


def _typed(values: list[str | float], is_boolean: bool, is_numeric: bool) -> list[Any]:
    """States and numbers, as cells of a column."""
    if is_boolean:
        return [str(value).lower() == "true" for value in values]
    if not is_numeric:
        return values
    numbers = [float(value) for value in values]
    return list(map(int, numbers)) if all(map(float.is_integer, numbers)) else numbers


def _take_pandas(series: Any, values: list[str | float], sources: Array) -> Any:
    import pandas as pd

    if values:
        is_coded = isinstance(series.dtype, pd.CategoricalDtype)
        kind = pd.api.types.infer_dtype(series.cat.categories if is_coded else series)
        is_numeric = kind in ("integer", "floating") and series.notna().any()
        more = pd.Series(_typed(values, kind == "boolean", is_numeric))
        if is_coded:
            series = series.cat.add_categories(pd.Index(more).difference(series.cat.categories))
            more = more.astype(series.dtype)
        series = pd.concat([series, more])
    return series.array.take(sources)


def _take_polars(series: Any, values: list[str | float], sources: Array) -> Any:
    import polars as pl

    if values:
        cells = _typed(values, series.dtype == pl.Boolean, series.dtype.is_numeric())
        parts = [series.to_frame(), pl.Series(series.name, cells).to_frame()]
        series = pl.concat(parts, how="vertical_relaxed").to_series()
    return series.gather(sources)


def fill(
    data: Data,
    *,
    model: "Source | None" = None,
    output: FilePath | None = None,
    **options: Unpack[keywords.Fill],
) -> Frame:
    """Gives each row's gaps their likeliest values, under a model or one learned from the data.

    Returns a copy of a frame, with its types. A file is copied to `output`, and None is returned.
    """
    if isinstance(data, str | os.PathLike) != (output is not None):
        raise TypeError("output is for data in a file, which need one")
    with Job(options, keywords.Fill, device=model is None, model=model) as job:
        if model is not None:
            job.refuse(keywords.Device, "a model")
        network, settings = job.network("model"), job.options("fill")
        table = job.make(lib.tbn_table_read_to_fill, job.context, *job.source(data), network)
        found = job.make(lib.tbn_table_fill, job.context, job.device, table, network, settings)
        if output is not None:
            with job.output(output) as stream:
                job.call(lib.tbn_filling_write, job.context, table, found, stream)
            return None
        fields = ("rows", "columns", "states", "donors", "numbers")
        rows, columns, states, donors, numbers = (
            array_of(getattr(found, field), found.count) for field in fields
        )
        names = column_names(table)
        labels = {column: state_labels(table, column) for column in np.unique(columns)}

    # Each gap takes the cell of its donor or, with none, a value that is put after the last row.
    named = named_cells(data)
    places = {
        unicodedata.normalize("NFC", str(name).strip()): i for i, (name, _) in enumerate(named)
    }
    frame: Any = data
    if is_polars(frame):
        frame = frame.clone()
    else:
        import pandas as pd

        frame = data.copy() if isinstance(data, pd.DataFrame) else pd.DataFrame(dict(named))
    for column, known in labels.items():
        (gaps,) = np.nonzero(columns == column)
        new = gaps[donors[gaps] < 0]
        values = [known[states[gap]] if np.isnan(numbers[gap]) else numbers[gap] for gap in new]
        sources, place = np.arange(len(frame)), places[names[column]]
        sources[rows[gaps]] = donors[gaps]
        sources[rows[new]] = len(frame) + np.arange(len(new))
        if is_polars(frame):
            frame.replace_column(place, _take_polars(frame.to_series(place), values, sources))
        else:
            frame.isetitem(place, _take_pandas(frame.iloc[:, place], values, sources))
    return frame
