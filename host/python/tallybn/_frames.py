"""Frames and arrays as the library's typed columns, and its results as frames.

Numbers and categorical codes are read where they lie. Other cells are numbered by the frame's own
library, and each distinct one is spelled once.
"""

import sys
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, NamedTuple, TypeAlias

import numpy as np

from ._library import Array, FilePath, Pointer, address_of, array_of, ffi, lib, text_of

if TYPE_CHECKING:
    import pandas
    import polars

Data: TypeAlias = "FilePath | pandas.DataFrame | polars.DataFrame | Array | Mapping[str, Any]"
Frame: TypeAlias = Any  # of Polars if the data were, and else of pandas


@dataclass
class Column:
    """A tbn_frame_column."""

    cells: Array
    missing: Array | None = None
    labels: Sequence[object] | None = None
    declared: bool = False
    name: object = ""

    def cell_type(self) -> int:
        return int(getattr(lib, f"TBN_CELL_{self.cells.dtype.name.upper()}"))


def _is(data: object, module: str, kind: str) -> bool:
    return module in sys.modules and isinstance(data, getattr(sys.modules[module], kind))


def _from_objects(cells: Array) -> Column:
    """Readers share the objects of equal cells, so most are told apart by address alone."""
    import pandas as pd

    cells = np.ascontiguousarray(cells)
    codes, addresses = pd.factorize(
        array_of(ffi.cast("uintptr_t *", address_of(cells)), len(cells))
    )
    rows = np.empty(len(addresses), np.intp)
    rows[codes] = np.arange(len(cells))
    distinct = pd.Series(cells[rows], dtype=object)
    try:
        merged, labels = distinct.factorize()
    except TypeError:  # cells such as lists
        merged, labels = distinct.map(str, na_action="ignore").factorize()
    return Column(merged[codes], labels=list(labels))


def _from_times(cells: Array) -> Column:
    import pandas as pd

    codes, times = pd.factorize(cells)
    days = times.astype("M8[D]")
    return Column(
        codes, labels=np.datetime_as_string(days if all(days == times) else times).tolist()
    )


def _from_numpy(cells: Array) -> Column:
    if isinstance(cells, np.ma.MaskedArray):
        column = _from_numpy(cells.data)
        column.missing = np.ascontiguousarray(np.ma.getmaskarray(cells))
        return column
    kind, size = cells.dtype.kind, cells.dtype.itemsize
    if kind == "M":
        return _from_times(cells)
    if kind not in "biuf":
        return _from_objects(np.asarray(np.char.decode(cells) if kind == "S" else cells, object))
    if kind == "f":
        size = 4 if size <= 4 else 8
    return Column(np.require(cells, f"{kind}{size}", "A"))


def _from_pandas(series: Any) -> Column:
    import pandas as pd

    kind = series.dtype
    if isinstance(kind, pd.CategoricalDtype):
        return Column(series.array.codes, labels=kind.categories.tolist(), declared=True)
    if isinstance(kind, np.dtype) or getattr(kind, "storage", None) == "python":
        return _from_numpy(np.asarray(series.array))
    if kind.kind in "biuf" and hasattr(kind, "numpy_dtype"):
        cells = series.to_numpy(kind.numpy_dtype, na_value=kind.numpy_dtype.type(0))
        return Column(_from_numpy(cells).cells, np.ascontiguousarray(series.isna()))
    codes, labels = series.array.factorize()
    return Column(codes, labels=labels.tolist())


def _from_polars(series: Any) -> Column:
    import polars as pl

    kind, labels = series.dtype, None
    declared = isinstance(kind, pl.Enum)
    if kind == pl.Date or (kind == pl.Datetime and kind.time_zone is None):
        return _from_times(series.to_numpy())
    if kind.is_nested() or kind == pl.Object or kind.is_temporal():
        return _from_objects(np.fromiter(series.to_list(), object, len(series)))
    if kind == pl.Categorical:
        distinct = series.drop_nulls().unique()
        series = series.to_physical().replace_strict(
            distinct.to_physical(), range(len(distinct)), default=None, return_dtype=pl.UInt32
        )
        labels = distinct.to_list()
    elif declared or not (kind.is_integer() or kind.is_float() or kind == pl.Boolean):
        if not declared:
            series = series.cast(pl.String)
            series = series.cast(pl.Enum(series.drop_nulls().unique()))
        series, labels = series.to_physical(), series.dtype.categories.to_list()
    missing = series.is_null().to_numpy() if series.has_nulls() else None
    if missing is not None:
        series = series.fill_null(strategy="zero")
    return Column(_from_numpy(series.to_numpy()).cells, missing, labels, declared)


def column_of(cells: Any) -> Column:
    if isinstance(cells, Column):
        return cells
    if _is(cells, "polars", "Series"):
        return _from_polars(cells)
    if not isinstance(cells, np.ndarray):
        import pandas as pd

        return _from_pandas(cells if isinstance(cells, pd.Series) else pd.Series(cells))
    if cells.ndim != 1:
        raise ValueError(f"a column has one dimension, not {cells.ndim}")
    return _from_numpy(cells)


def named_cells(data: Any) -> list[tuple[Any, Any]]:
    """The columns of a plain array are V1, V2, ..., as in a file with no header."""
    if _is(data, "polars", "DataFrame"):
        return [(series.name, series) for series in data]
    if isinstance(data, Mapping) or _is(data, "pandas", "DataFrame"):
        return list(data.items())
    if isinstance(data, np.ndarray) and data.dtype.names:
        return [(name, data[name]) for name in data.dtype.names]
    if isinstance(data, np.ndarray) and data.ndim == 2:
        return [(f"V{number}", cells) for number, cells in enumerate(data.T, 1)]
    raise TypeError(
        "the data must be a path, a pandas or Polars frame, a two-dimensional or structured array, "
        f"or a mapping of names to columns, not {type(data).__name__}"
    )


def columns_of(data: Any) -> tuple[list[Column], int]:
    """The columns, and how many rows they have."""
    columns = []
    for name, cells in named_cells(data):
        columns.append(column_of(cells))
        columns[-1].name = name
    lengths = {len(column.cells) for column in columns}
    if len(lengths) > 1:
        raise ValueError(f"the columns differ in length, from {min(lengths)} to {max(lengths)}")
    return columns, max(lengths, default=0)


class Coded(NamedTuple):
    """A categorical column of a result. The code -1 is a gap."""

    codes: Array
    labels: Sequence[str]


def frame_of(columns: Mapping[str, Any], like: object = None, aligned: bool = False) -> Frame:
    """With `aligned`, the rows are those of `like`, and keep its index."""
    if _is(like, "polars", "DataFrame"):
        import polars as pl

        def series(cells: Any) -> Any:
            if not isinstance(cells, Coded):
                return cells
            labels = pl.Series([*cells.labels, None], dtype=pl.Enum(cells.labels))
            return labels.gather(np.where(cells.codes < 0, len(cells.labels), cells.codes))

        return pl.DataFrame({name: series(cells) for name, cells in columns.items()})
    import pandas as pd

    arrays = {
        name: pd.Categorical.from_codes(cells.codes, pd.Index(cells.labels), validate=False)  # type: ignore[arg-type, unused-ignore]
        if isinstance(cells, Coded)
        else cells
        for name, cells in columns.items()
    }
    frame = pd.DataFrame(arrays, copy=False)
    if aligned and isinstance(like, pd.DataFrame):
        frame.index = (like if len(like) == len(frame) else like.dropna(how="all")).index
    return frame


def spare_name(name: str, taken: Any) -> str:
    """A name for a column of ours that is none of the user's."""
    while name in taken:
        name += "_"
    return name


def column_names(table: Pointer) -> list[str]:
    count = lib.tbn_table_column_count(table)
    return [text_of(lib.tbn_table_column_name(table, column)) for column in range(count)]


def state_labels(table: Pointer, column: int) -> list[str]:
    count = lib.tbn_table_state_count(table, column)
    return [text_of(lib.tbn_table_state_label(table, column, state)) for state in range(count)]


def given_order(table: Pointer) -> Array | slice:
    """Picks a table's rows in the order in which they were read, before any sorting by time."""
    sequences = lib.tbn_table_sequences(table)
    if not sequences:
        return slice(None)
    rows = array_of(sequences.file_rows, lib.tbn_table_row_count(table))
    return np.argsort(rows, kind="stable")


def table_columns(table: Pointer) -> dict[str, Coded]:
    columns = {}
    for column, name in enumerate(column_names(table)):
        codes = np.empty(lib.tbn_table_row_count(table), np.int32)
        lib.tbn_table_copy_column(table, column, address_of(codes))
        columns[name] = Coded(codes, state_labels(table, column))
    return columns
