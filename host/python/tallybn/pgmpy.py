"""A structure score for pgmpy's searches."""

import functools
import importlib
import warnings
from collections.abc import Hashable, Iterable, Mapping, Sequence
from contextlib import suppress
from typing import Any, Self, Unpack

import numpy as np
import pandas as pd
from pgmpy.structure_score import BaseStructureScore

from . import keywords
from ._frames import Column
from ._scoring import Scorer

# The searches of pgmpy.estimators take only this class, which warns that pgmpy 1.3 will drop it.
StructureScore: Any = object
with warnings.catch_warnings(action="ignore", category=FutureWarning), suppress(ImportError):
    StructureScore = importlib.import_module("pgmpy.estimators.StructureScore").StructureScore

# The families that are remembered here. The library remembers more, at the cost of a call.
MOST_FAMILIES = 1 << 19


class Keywords(keywords.Score, keywords.Device, total=False):
    pass


class Score(BaseStructureScore, StructureScore):  # type: ignore[misc]
    """Any of tallybn's scores, for `scoring_method`. The keywords are those of `tallybn.Scorer`.

    As in pgmpy, a column's states are the values that occur in it, unless `state_names` lists
    them: nothing is binned, merged or taken for a gap.
    """

    def __init__(
        self,
        data: pd.DataFrame,
        state_names: Mapping[Hashable, Sequence[Hashable]] | None = None,
        **options: Unpack[Keywords],
    ) -> None:
        # The bases' constructors only prepare the data for pgmpy's own counting, and slowly.
        self.data, self.variables, self._options = data, list(data.columns), options
        self.state_names: dict[Hashable, list[Hashable]] = {}
        columns = {}
        for number, (name, cells) in enumerate(data.items()):
            codes, values = cells.array.factorize()
            states = list((state_names or {}).get(name, values))
            if strangers := set(values) - set(states):
                raise ValueError(f"{name!r} has the value {strangers.pop()!r}, which is no state")
            self.state_names[name] = states
            columns[f"{number}"] = Column(codes, labels=range(len(states)), declared=True)
        self._scorer = Scorer(columns, **options)
        self._numbers: dict[Hashable, int] = {
            name: number for number, name in enumerate(self.variables)
        }
        self._known: dict[tuple[int, int], float] = {}  # by child, and a bit for each parent
        self._asked: set[tuple[int, int]] = set()
        self._cached_local_score = functools.lru_cache(MOST_FAMILIES)(self._local_score)

    def local_score(self, variable: Hashable, parents: Iterable[Hashable]) -> float:
        return self._cached_local_score(variable, tuple(parents))

    def _local_score(self, variable: Hashable, parents: tuple[Hashable, ...]) -> float:
        child, numbers = self._numbers[variable], [self._numbers[name] for name in parents]
        bits = sum(1 << number for number in set(numbers))
        if bits >> child & 1:
            raise ValueError(f"{variable!r} cannot be its own parent")
        if (child, bits) not in self._known:
            # A search asks for one arc more than it has. What it has was asked for before.
            smaller = [bits ^ 1 << number for number in reversed(numbers)]
            asked = [base for base in smaller if (child, base) in self._asked]
            self._score_around(child, (asked or smaller or [0])[0])
        self._asked.add((child, bits))
        return self._known[child, bits]

    def _score_around(self, child: int, base: int) -> None:
        """Scores a family, and all that have one parent more or fewer, in one batch."""
        if len(self._known) > MOST_FAMILIES:
            self._known.clear()
            self._asked.clear()
        others = [number for number in range(len(self.variables)) if number != child]
        inside = [number for number in others if base >> number & 1]
        changed = [[*inside, -1]] + [
            [n for n in inside if n != other] + [-1, -1] if other in inside else [*inside, other]
            for other in others
        ]
        scores = self._scorer.score_indices(np.full(len(changed), child), changed)
        keys = [(child, base), *((child, base ^ 1 << other) for other in others)]
        self._known.update(zip(keys, scores.tolist(), strict=True))

    # scikit-learn and skbase would look for the constructor's parameters among the attributes.

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        return {"data": self.data, "state_names": self.state_names, **self._options}

    def clone(self) -> Self:
        return self

    __sklearn_clone__ = clone

    def __reduce__(self) -> tuple[Any, ...]:
        return functools.partial(type(self), **self.get_params()), ()

    def __repr__(self) -> str:
        return f"<tallybn.pgmpy.Score: {self._options.get('score') or 'bic'}>"
