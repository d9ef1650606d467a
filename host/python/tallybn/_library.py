"""Loads the C library, and carries values across to it and back."""

import errno
import functools
import itertools
import os
from collections.abc import Iterable
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from ._native import ffi as ffi

lib: Any = ffi.dlopen(str(Path(__file__).parent / "lib/libtallybn.so"))

Pointer: TypeAlias = Any  # to anything of the library's
Array: TypeAlias = NDArray[Any]
FilePath: TypeAlias = str | os.PathLike[str]


class DeviceError(RuntimeError):
    """No OpenCL device can be used, or one has failed."""


class Notice(UserWarning):
    """Something that was done to the data or found in it, such as a column that was binned."""


_ERRORS: dict[int, type[BaseException]] = {
    lib.TBN_ERROR_IO: OSError,
    lib.TBN_ERROR_MEMORY: MemoryError,
    lib.TBN_ERROR_NO_DEVICE: DeviceError,
    lib.TBN_ERROR_DEVICE: DeviceError,
    lib.TBN_CANCELLED: KeyboardInterrupt,
}


def error_of(status: int, context: Pointer) -> BaseException:
    message = text_of(lib.tbn_context_message(context))
    for number in errno.errorcode if status == lib.TBN_ERROR_IO else ():
        if message.endswith(f": {os.strerror(number)}"):
            return OSError(number, message)  # which is FileNotFoundError or the like
    return _ERRORS.get(status, ValueError)(message)


def text_of(pointer: Pointer) -> str:
    return str(ffi.string(pointer), "utf-8", "replace")


def optional_text(pointer: Pointer) -> str | None:
    return text_of(pointer) if pointer else None


def fields_of(struct: Pointer, *names: str) -> dict[str, Any]:
    """Those of a struct's numbers and texts that are named, or all of its fields."""
    fields = {name: getattr(struct, name) for name in names or dir(struct)}
    return {k: optional_text(v) if isinstance(v, ffi.CData) else v for k, v in fields.items()}


def c_text(value: object) -> bytes:
    """A name or a label, which the library checks to be UTF-8."""
    text = str(value)
    if "\0" in text:
        raise ValueError(f"{text!r} holds a NUL character")
    return text.encode(errors="surrogateescape")


def c_path(path: FilePath) -> bytes:
    return c_text(os.fsencode(os.path.expanduser(path)).decode(errors="surrogateescape"))


def label_of(value: object) -> str:
    """A cell's text. A whole number is written as one whatever its type, as in a file's table."""
    if isinstance(value, (float, np.floating)) and value.is_integer() and abs(int(value)) < 2**53:
        return str(int(value))
    return str(value)


def listed(items: Any) -> list[Any]:
    """A list of the items, where a lone one stands for a list of itself."""
    return [items] if isinstance(items, str) or not isinstance(items, Iterable) else list(items)


def enum_names(kind: Any) -> list[str]:
    """The values of an enum that counts from 0, as the command line spells them."""
    names = [kind.elements[value] for value in range(len(kind.elements))]
    start = os.path.commonprefix(names).rindex("_") + 1  # noqa: RUF071 (these are no paths)
    return [name[start:].lower().replace("_", "-") for name in names]


@functools.cache
def dtype_of(kind: Any) -> np.dtype[Any]:
    """The NumPy type that is laid out as a C type is."""
    if kind.kind == "struct":
        names, fields = zip(*kind.fields, strict=True)
        formats, offsets = [dtype_of(f.type) for f in fields], [f.offset for f in fields]
        return np.dtype(
            {"names": names, "formats": formats, "offsets": offsets, "itemsize": ffi.sizeof(kind)}
        )
    if kind.cname in ("double", "_Bool"):
        return np.dtype(float if kind.cname == "double" else bool)
    return np.dtype(f"{'i' if kind.cname.startswith('int') else 'u'}{ffi.sizeof(kind)}")


def new_array(kind: str, shape: int | tuple[int, ...]) -> Array:
    return np.zeros(shape, dtype_of(ffi.typeof(kind)))


def address_of(array: Array) -> Pointer:
    """Its first element. The caller keeps the array alive."""
    return ffi.cast("void *", array.__array_interface__["data"][0])


def array_of(pointer: Pointer, *shape: int) -> Array:
    """A copy of a C array."""
    array = np.empty(shape, dtype_of(ffi.typeof(pointer).item))
    if array.size:
        ffi.memmove(address_of(array), pointer, array.nbytes)
    return array


def fields_in(structs: Array) -> dict[str, Array]:
    return {name: structs[name] for name in structs.dtype.names or ()}


def borrowed(pointer: Pointer, owner: Pointer) -> Pointer:
    """A pointer into an object, which keeps that alive."""
    return ffi.gc(pointer, lambda _: owner)


def total_of(scores: Array) -> float:
    """A sum that does not depend on the order of its terms."""
    total = ffi.new("tbn_total *")
    lib.tbn_total_add(total, address_of(scores), scores.size)
    return float(lib.tbn_total_value(total))


def choose(keyword: str, value: object, names: list[str]) -> int:
    if value not in names:
        raise ValueError(f"{keyword} must be one of {', '.join(names)}, not {value!r}")
    return names.index(value)


def format_of(name: str) -> int:
    """The tbn_format of a name. The library's table decides, so a format needs no enumerator."""
    names = lib.tbn_format_names()
    rows = itertools.takewhile(bool, (names[i] for i in itertools.count()))
    return choose("format", name, [text_of(row) for row in rows])
