"""Frames and arrays as the library's typed columns, and its results as frames.

Numbers, categorical codes, Arrow's text and shared objects are read where they lie. Other cells are
numbered here. Each distinct one is spelled once.
"""

import ctypes
import os
import sys
import threading
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, NamedTuple, TypeAlias

import numpy as np

from ._library import (
    Array,
    FilePath,
    Pointer,
    address_of,
    array_of,
    ffi,
    label_of,
    lib,
    listed,
    text_of,
)
from ._session import callback

if TYPE_CHECKING:
    import pandas
    import polars

Data: TypeAlias = "FilePath | pandas.DataFrame | polars.DataFrame | Array | Mapping[str, Any]"
Frame: TypeAlias = Any  # of Polars if the data were, and else of pandas


SAMPLED_OBJECTS = 1 << 12
MOST_LONE_OBJECTS = 1 << 6  # among those, or else too many would be spelled one by one

_pointer_in = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)(
    ("PyCapsule_GetPointer", ctypes.pythonapi)
)


_spelled = threading.local()


def _spell(address: Pointer, text: Pointer, length: Pointer) -> bool:
    cell = ctypes.cast(int(ffi.cast("uintptr_t", address)), ctypes.py_object).value
    if isinstance(cell, str) or sys.modules["pandas"].isna(cell) is not True:
        try:
            label = label_of(cell).encode()
        except UnicodeEncodeError:
            return False
        text[0] = _spelled.text = ffi.new("char[]", label)
        length[0] = len(label)
    return True


_SPELL = callback("bool(void *, char **, size_t *)", _spell, False)


@dataclass
class Column:
    """A tbn_frame_column."""

    cells: Any  # an array, or else text that can be had as an Arrow stream
    missing: Array | None = None
    labels: Sequence[object] | None = None
    declared: bool = False
    instants: bool = False
    name: object = ""

    def describe_cells(self) -> dict[str, Any]:
        """The fields that say where the cells are. They last as long as the column."""
        missing = ffi.NULL if self.missing is None else address_of(self.missing)
        fields = {"missing": missing, "instants": self.instants, "spell": _SPELL}
        if isinstance(self.cells, np.ndarray):
            kind = getattr(lib, f"TBN_CELL_{self.cells.dtype.name.upper()}")
            return fields | {
                "type": kind,
                "cells": address_of(self.cells),
                "stride": self.cells.strides[0],
            }
        self._stream = self.cells.__arrow_c_stream__()
        stream = ffi.cast("void *", _pointer_in(self._stream, b"arrow_array_stream"))
        return fields | {"type": lib.TBN_CELL_ARROW_TEXT, "cells": stream}


def _is(data: object, module: str, kind: str) -> bool:
    return module in sys.modules and isinstance(data, getattr(sys.modules[module], kind))


def is_polars(data: object) -> bool:
    return _is(data, "polars", "DataFrame")


def _from_objects(cells: Array) -> Column:
    """Readers share the objects of equal cells, so a few addresses tell them all apart."""
    import pandas as pd

    sample = np.ascontiguousarray(cells[:SAMPLED_OBJECTS])
    addresses: Array = np.frombuffer(ffi.buffer(address_of(sample), sample.nbytes), np.uintp)
    if (np.unique(addresses, return_counts=True)[1] == 1).sum() <= MOST_LONE_OBJECTS:
        return Column(np.require(cells, requirements="A"))
    try:
        codes, distinct = pd.factorize(cells)
    except TypeError:  # cells such as lists
        codes, distinct = pd.factorize(pd.Series(cells).map(str, na_action="ignore").to_numpy())
    return Column(codes.astype(np.min_scalar_type(-1 - len(distinct))), labels=distinct.tolist())


def _from_times(cells: Array) -> Column:
    missing = np.isnat(cells)
    microseconds = cells.astype("M8[us]", copy=False).view(np.int64)
    return Column(microseconds, missing if missing.any() else None, instants=True)


def _from_numpy(cells: Array) -> Column:
    if isinstance(cells, np.ma.MaskedArray):
        column = _from_numpy(cells.data)
        own = False if column.missing is None else column.missing
        column.missing = np.ascontiguousarray(np.ma.getmaskarray(cells) | own)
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
    in_numpy = isinstance(kind, np.dtype) or getattr(kind, "storage", None) == "python"
    if in_numpy and kind.kind != "m":
        return _from_numpy(np.asarray(series.array))
    if kind.kind in "biuf" and hasattr(kind, "numpy_dtype"):
        cells = series.to_numpy(kind.numpy_dtype, na_value=kind.numpy_dtype.type(0))
        return Column(_from_numpy(cells).cells, np.ascontiguousarray(series.isna()))
    if str(getattr(kind, "pyarrow_dtype", kind)) in ("str", "string", "large_string"):
        return Column(series.array.__arrow_array__())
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
    if declared:
        series, labels = series.to_physical(), kind.categories.to_list()
    elif not (kind.is_integer() or kind.is_float() or kind == pl.Boolean):
        return Column(series.cast(pl.String))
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
    if is_polars(data):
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
    named = named_cells(data)
    columns = [column_of(cells) for _, cells in named]
    for column, (name, _) in zip(columns, named, strict=True):
        column.name = name
    lengths = {len(column.cells) for column in columns}
    if len(lengths) > 1:
        raise ValueError(f"the columns differ in length, from {min(lengths)} to {max(lengths)}")
    return columns, max(lengths, default=0)


class Coded(NamedTuple):
    """A categorical column of a result. The code -1 is a gap."""

    codes: Array
    labels: Sequence[Any]


def cells_named(data: object, name: str) -> Any:
    """A frame's column, or None."""
    if data is None or isinstance(data, str | os.PathLike):
        return None
    return next((cells for title, cells in named_cells(data) if str(title).strip() == name), None)


def holds_text(cells: Any) -> bool:
    if cells is None:
        return False
    if _is(cells, "polars", "Series"):
        return not (cells.dtype.is_numeric() or cells.dtype.to_python() is bool)
    import pandas as pd

    kind = getattr(cells, "dtype", None)
    values = kind.categories if isinstance(kind, pd.CategoricalDtype) else cells
    return pd.api.types.infer_dtype(values) == "string"


def states_of(codes: Array, labels: list[str], name: str, like: object = None) -> Coded:
    """A variable's states as booleans or numbers if they all spell those, so that they equal the
    cells they came from. They stay text if the column of that name in `like` is text.
    """
    if holds_text(cells_named(like, name)):
        return Coded(codes, labels)
    truths = [label.lower() for label in labels]
    if sorted(truths) in (["false", "true"], ["false"], ["true"]):
        return Coded(codes, [truth == "true" for truth in truths])
    for kind in (np.int64, np.float64):
        with suppress(ValueError, OverflowError):
            numbers = np.array(labels, kind)
            if np.isfinite(numbers).all() and list(map(label_of, numbers.tolist())) == labels:
                return Coded(codes, numbers.tolist())
    return Coded(codes, labels)


def frame_of(columns: Mapping[str, Any], like: object = None, aligned: bool = False) -> Frame:
    """With `aligned`, the rows are those of `like`, and keep its index."""
    if is_polars(like):
        import polars as pl

        def series(cells: Any) -> Any:
            if not isinstance(cells, Coded):
                return cells
            is_text = all(isinstance(label, str) for label in cells.labels)
            labels = pl.Series(
                [*cells.labels, None], dtype=pl.Enum(cells.labels) if is_text else None
            )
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


def arcs_in(arcs: Any) -> list[Any]:
    """A list of the arcs, which may be one alone, or a frame with the columns from and to."""
    if hasattr(arcs, "columns"):
        return list(zip(arcs["from"], arcs["to"], strict=True))
    is_pair = isinstance(arcs, tuple) and len(arcs) == 2
    if is_pair and all(np.isscalar(end) and "->" not in str(end) for end in arcs):
        return [arcs]
    return listed(arcs)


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
        columns[name] = states_of(codes, state_labels(table, column), name)
    return columns
