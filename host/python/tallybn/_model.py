"""Models, with the functions that take one as their methods."""

from typing import Any

from . import _confidence, _inference, _sampling
from ._library import FilePath, borrowed, lib
from ._memory import Memory
from ._network import Network, Source, open_model
from ._session import Session


class Model(Network):
    """A Bayesian network. It never changes, and may be shared between threads."""

    audit = _confidence.audit
    compare = _inference.compare
    evidence = _inference.evidence
    forecast = _sampling.forecast
    predict = _inference.predict
    sample = _sampling.sample

    @property
    def initial(self) -> "Model | None":
        """The network of a dynamic model's first step. The model itself is that of later steps."""
        dynamics = lib.tbn_model_dynamics(self._pointer)
        return Model(borrowed(dynamics.initial, self._pointer)) if dynamics else None

    @property
    def lags(self) -> int:
        """How far back a dynamic model's parents may lie, with names such as X[t-2]; or else 0."""
        dynamics = lib.tbn_model_dynamics(self._pointer)
        return int(dynamics.lags) if dynamics else 0

    @property
    def memories(self) -> dict[str, Memory]:
        """Those that stand in for the tables of a dynamic model's nodes."""
        found = (
            (name, lib.tbn_model_memory(self._pointer, i)) for i, name in enumerate(self.nodes)
        )
        return {name: Memory(borrowed(memory, self._pointer)) for name, memory in found if memory}

    def unroll(self, slices: int) -> "Model":
        """The static model of a dynamic one's first steps, with nodes such as X[1] and X[2]."""
        with Session() as session:
            arguments = (session.context, self._pointer, slices)
            return Model(session.make(lib.tbn_model_unroll, *arguments, own=False))

    def to_pgmpy(self) -> Any:
        """A DiscreteBayesianNetwork. A dynamic model is unrolled, as it is in a BIF file."""
        return Network.to_pgmpy(self.unroll(self.lags + 1) if self.initial else self)


def load(source: Source) -> Model:
    """Reads a model from a file in any format, or makes a bare one from a graph."""
    return Model(open_model(source))


def convert(
    source: Source, path: FilePath, *, format: str | None = None, slices: int | None = None
) -> None:
    """Writes a model in another format, or draws it."""
    model = load(source)
    (model.unroll(slices) if slices else model).save(path, format)
