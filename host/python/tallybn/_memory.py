"""Long memory: a model of one column from dozens or hundreds of earlier steps."""

import json
import tempfile
from dataclasses import dataclass
from typing import Any, Literal, Unpack

from . import keywords
from ._frames import Data, Frame, column_names, frame_of, given_order, state_labels
from ._inference import posterior_columns
from ._job import Job
from ._library import (
    Array,
    FilePath,
    Pointer,
    array_of,
    c_path,
    fields_of,
    format_of,
    lib,
    text_of,
)
from ._session import Session


@dataclass(frozen=True)
class MemoryTest:
    """Each step's target, predicted from the steps before it."""

    frame: Frame  # a column P(target=state) for each state, with the rows in the data's order
    scored_rows: int  # those whose target is known
    log_loss: float  # nats a step
    auc: float  # NaN unless the target has two states


class Memory:
    """A fitted memory. A parameter that it does not have is NaN."""

    target: str
    states: list[str]
    link: str
    kernel: str
    pole: float
    order: float
    decay: float
    correlation: float
    guess: float
    forget: float
    lags: int
    rows: int
    curves: dict[str, Array]  # each input's weight at each lag
    test: MemoryTest | None = None

    def __init__(self, pointer: Pointer) -> None:
        self._pointer = pointer
        self.target = column_names(pointer.variables)[0]
        self.states = state_labels(pointer.variables, 0)
        self.link = text_of(lib.tbn_link_names()[pointer.link])
        self.kernel = text_of(lib.tbn_memory_kernel_names()[pointer.kernel])
        numbers = ("pole", "order", "decay", "correlation", "guess", "forget", "lags", "rows")
        vars(self).update(fields_of(pointer, *numbers))
        inputs = pointer.inputs[0 : pointer.input_count]
        self.curves = {text_of(it.name): array_of(it.curve, it.lag_count) for it in inputs}

    def _predict(self, job: Job, data: Data) -> MemoryTest:
        source = job.source(data, declaration_count=0)  # the memory has its states
        table = job.make(lib.tbn_table_read_for_memory, job.context, *source, self._pointer)
        found = job.make(lib.tbn_memory_predict, job.context, self._pointer, table)
        rows = array_of(found.probabilities, found.row_count, found.state_count)[given_order(table)]
        frame = frame_of(posterior_columns(self.target, self.states, rows), data, aligned=True)
        return MemoryTest(frame, found.scored_rows, found.log_loss, found.auc)

    def predict(self, data: Data, **options: Unpack[keywords.Sequences]) -> MemoryTest:
        """Predicts each step of the data from those before it."""
        with Job(options, keywords.Sequences, device=False) as job:
            return self._predict(job, data)

    def text(self, format: Literal["json", "svg", "html"] = "json") -> str:
        with Session() as session:
            kind = format_of(format)
            return session.text(lib.tbn_memory_write, session.context, self._pointer, kind)

    def details(self) -> dict[str, Any]:
        """All the fields of its file, such as the map and the parameters' intervals."""
        return dict(json.loads(self.text()))

    def save(self, path: FilePath) -> None:
        """Writes a file, whole or not at all, in the format of its extension."""
        with Session() as session:
            kind = session.fetch(lib.tbn_format_of_path, session.context, c_path(path))
            with session.output(path) as stream:
                session.call(lib.tbn_memory_write, session.context, self._pointer, kind, stream)

    def _repr_svg_(self) -> str:
        return self.text("svg")

    def __repr__(self) -> str:
        return f"<tallybn.Memory: {self.target} from {self.lags} lags, {self.link}, {self.kernel}>"

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_pointer": self.text()}

    def __setstate__(self, state: dict[str, Any]) -> None:
        with tempfile.NamedTemporaryFile("w", encoding="utf-8") as file:
            print(state["_pointer"], file=file, flush=True)
            vars(self).update(state, _pointer=load_memory(file.name)._pointer)


def load_memory(path: FilePath) -> Memory:
    """Reads a memory that was saved as JSON."""
    with Session() as session:
        return Memory(session.make(lib.tbn_memory_read, session.context, c_path(path), own=False))


def memory(
    data: Data, *, target: str, test: "Data | None" = None, **options: Unpack[keywords.Memory]
) -> Memory:
    """Fits a long-memory model of `target`. With `test`, the result's `test` is its prediction."""
    with Job(options, keywords.Memory, options.get("link") != "guess-forget", target=target) as job:
        if not job.device:
            job.refuse(keywords.Device, "the link guess-forget")
        settings = job.options("memory")
        table = job.make(lib.tbn_table_read_to_remember, job.context, *job.source(data), settings)
        arguments = (job.context, job.device, table, settings)
        fitted = Memory(job.make(lib.tbn_memory_fit, *arguments, own=False))
        if test is not None:
            fitted.test = fitted._predict(job, test)
        return fitted
