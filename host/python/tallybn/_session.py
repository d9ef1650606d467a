"""Calls into the library: their context and device, what they own, and what they report.

cffi releases the GIL for each call. The library's callbacks take it again a few times a second,
which is when Python runs its signal handlers: what one raises cancels the work.
"""

import atexit
import os
import sys
import threading
import time
import warnings
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from typing import Any, Self, TypeVar

from ._library import (
    FilePath,
    Notice,
    Pointer,
    c_path,
    error_of,
    ffi,
    fields_of,
    lib,
    optional_text,
    text_of,
)

T = TypeVar("T")

CALLBACK_SECONDS = 0.05
SECONDS_BEFORE_PROGRESS = 0.5


class _Call:
    """What the callbacks collect during one call."""

    def __init__(self) -> None:
        self.start = time.monotonic()
        self.notices: list[str] = []
        self.failure: BaseException | None = None
        self.task = ""
        self.bar: Any = None

    def show(self, task: str, done: int, total: int) -> None:
        if task != self.task:
            self.hide()
            self.task = task
            with suppress(ImportError):
                from tqdm.auto import tqdm

                self.bar = tqdm(desc=task, total=total or None, leave=False, disable=None)
        if self.bar is not None:
            self.bar.total = total or None
            self.bar.update(done - self.bar.n)

    def hide(self) -> None:
        if self.bar is not None:
            self.bar.close()


_running = threading.local()


def _keep_failure(_kind: object, failure: BaseException, _traceback: object) -> None:
    if call := getattr(_running, "call", None):  # the library's own threads have none
        call.failure = failure


def callback(kind: str, function: Callable[..., Any], error: Any = lib.TBN_CANCELLED) -> Pointer:
    """A C function that returns `error` if `function` raises. The call then raises that."""
    return ffi.callback(kind, function, error, _keep_failure)


def _notice(_data: Pointer, text: Pointer) -> None:
    _running.call.notices.append(text_of(text))


def _progress(_data: Pointer, task: Pointer, done: int, total: int) -> None:
    if time.monotonic() > _running.call.start + SECONDS_BEFORE_PROGRESS:
        _running.call.show(text_of(task), done, total)


def _cancelled(_data: Pointer) -> bool:
    return _running.call.failure is not None


_CALLBACKS = (
    callback("void(void *, char *)", _notice, None),
    callback("void(void *, char *, uint64_t, uint64_t)", _progress, None),
    callback("bool(void *)", _cancelled, True),
)


def notify(text: str) -> None:
    """Warns at the line of the user's that called into the package."""
    level, frame = 1, sys._getframe()
    while frame.f_back and frame.f_globals.get("__package__") == __package__:
        level, frame = level + 1, frame.f_back
    warnings.warn(text, Notice, level)


# Opening a device costs more than a small job does, so one of each kind waits for the next job,
# with its context. A forked child must not touch its parent's.
_idle: dict[object, tuple[Pointer, Pointer]] = {}
os.register_at_fork(after_in_child=_idle.clear)


def _release(context: Pointer, device: Pointer) -> None:
    lib.tbn_device_close(device)
    lib.tbn_context_destroy(context)


@atexit.register
def _release_idle() -> None:
    while _idle:
        _release(*_idle.popitem()[1])


class Session:
    """A context, and what was made with it. It belongs to one thread at a time."""

    def __init__(self) -> None:
        self.context = lib.tbn_context_create(ffi.new("tbn_callbacks *", _CALLBACKS))
        if not self.context:
            raise MemoryError
        lib.tbn_context_space_callbacks(self.context, CALLBACK_SECONDS)
        self.device: Pointer = ffi.NULL
        self.process = os.getpid()
        self._device_key: object = None
        self._kept: list[object] = []
        self._owned = ExitStack()
        self._start = lib.tbn_context_seconds(self.context)

    def open_device(self, options: Pointer) -> None:
        """Comes before any other call, as it may change the context."""
        self._device_key = (optional_text(options.device), options.kernel_shape)
        if idle := _idle.pop(self._device_key, None):
            lib.tbn_context_destroy(self.context)
            self.context, self.device = idle
            self._start = lib.tbn_context_seconds(self.context)
            return
        options.background = True
        device = ffi.new("tbn_device **")
        try:
            self.call(lib.tbn_device_open, self.context, options, device)
        finally:
            self.device = device[0]

    def close(self, failed: bool = False) -> None:
        if os.getpid() != self.process:
            return
        self._owned.close()
        own = (self.context, self.device)
        if failed or not self.device or _idle.setdefault(self._device_key, own) is not own:
            _release(*own)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: object, *_: object) -> None:
        self.close(failed=kind is not None)

    def keep(self, value: T) -> T:
        """Keeps memory that C points to."""
        self._kept.append(value)
        return value

    def call(self, function: Pointer, *arguments: object) -> None:
        """Calls a function that returns a status."""
        outer, call = getattr(_running, "call", None), _Call()
        _running.call = call
        try:
            status = function(*arguments)
        finally:
            _running.call = outer
            call.hide()
        if call.failure:
            raise call.failure
        for notice in call.notices:
            notify(notice)
        if status != lib.TBN_OK:
            raise error_of(status, self.context)

    def make(self, function: Pointer, *arguments: object, own: bool = True) -> Pointer:
        """Calls a function whose last parameter receives an object, and returns that.

        The object lasts as long as the session or, without `own`, as long as its pointer.
        """
        result = ffi.new(ffi.typeof(function).args[len(arguments)])
        destroy = getattr(lib, f"{ffi.typeof(result).item.item.cname.split()[-1]}_destroy")
        try:
            self.call(function, *arguments, result)
        finally:
            made = ffi.gc(result[0], destroy) if not own else result[0]
            if own:
                self._owned.callback(destroy, made)
        return made

    def fetch(self, function: Pointer, *arguments: object) -> Any:
        """Calls a function whose last parameter receives a number, and returns that."""
        result = ffi.new(ffi.typeof(function).args[-1])
        self.call(function, *arguments, result)
        return result[0]

    def seconds(self) -> dict[str, float]:
        """The time spent in the library, by phase."""
        now = fields_of(lib.tbn_context_seconds(self.context))
        return {phase: spent - getattr(self._start, phase) for phase, spent in now.items()}

    def text(self, function: Pointer, *arguments: object) -> str:
        """Calls a function whose last parameter is a stream, and returns what it wrote."""
        buffer, size = ffi.new("char **"), ffi.new("size_t *")
        stream = lib.tbn_text_stream_open(buffer, size)
        try:
            if stream:
                self.call(function, *arguments, stream)
        finally:
            status = lib.tbn_text_stream_close(self.context, stream)
            written = ffi.gc(buffer[0], lib.free)
        if status != lib.TBN_OK:
            raise error_of(status, self.context)
        return str(ffi.buffer(written, size[0]), "utf-8")

    @contextmanager
    def output(self, path: FilePath) -> Iterator[Pointer]:
        """The stream of a file that appears whole or not at all."""
        output = self.make(lib.tbn_output_open, self.context, c_path(path))
        yield lib.tbn_output_stream(output)
        self.call(lib.tbn_output_commit, output)
