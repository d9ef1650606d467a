"""Local scores of families: a child and its parents."""

import os
import threading
import weakref
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import Any, Self, TypeAlias, Unpack, cast

import numpy as np
from numpy.typing import ArrayLike

from . import keywords
from ._frames import Coded, Data, Frame, column_names, frame_of
from ._job import Job
from ._learning import apply_network
from ._library import (
    Array,
    FilePath,
    Pointer,
    address_of,
    array_of,
    c_path,
    ffi,
    lib,
    listed,
    new_array,
    text_of,
    total_of,
)
from ._network import Source
from ._session import Session, callback

Families: TypeAlias = Iterable[tuple[str, keywords.Names]]


def _indices(values: ArrayLike, dimensions: int, name: str) -> Array:
    array = np.asarray(values)
    if array.ndim != dimensions or (array.size and array.dtype.kind not in "iu"):
        raise TypeError(f"{name} must be a {dimensions}-dimensional array of column numbers")
    wraps = not np.can_cast(array.dtype, np.int32)
    if wraps and array.size and (array.min() < -1 or array.max() >= 2**31):
        raise ValueError(f"{name} holds a number that is no column's")
    return np.ascontiguousarray(array, np.int32)


def _padded(lists: list[list[int]]) -> Array:
    width = max(map(len, lists), default=0)
    rows = [items + [-1] * (width - len(items)) for items in lists]
    return np.array(rows, np.int32).reshape(len(lists), width)


def _parents_of(family: Pointer) -> list[int]:
    return [family.parents[i] for i in range(family.parent_count)]


def _family_frame(
    names: list[str], children: ArrayLike, parents: Array, scores: ArrayLike, like: object
) -> Frame:
    columns: dict[str, Any] = {"score": scores, "child": Coded(np.asarray(children, int), names)}
    columns |= {f"parent{i}": Coded(cells, names) for i, cells in enumerate(parents.T, 1)}
    return frame_of(columns, like)


class Scorer:
    """One score on a table that stays on the device. It remembers the families that it has scored.

    Threads may share it, and take turns. `close`, or a `with` block, frees it early.
    """

    columns: list[str]  # in the order of their numbers
    rows: int  # that count

    def __init__(self, data: Data, **options: Unpack[keywords.Scoring]) -> None:
        self._job = job = Job(options, keywords.Scoring)
        try:
            settings = job.options("score")
            self._table = job.read(data)
            view = job.make(lib.tbn_view_create, job.device, self._table, ffi.NULL)
            if prior := job.network("prior_network"):
                job.make(lib.tbn_prior_create, job.context, prior, view, settings)
            self._scorer = job.make(lib.tbn_scorer_create, view, settings)
        except BaseException:
            job.close(failed=True)
            raise
        self._finalizer = weakref.finalize(self, job.close)
        self._lock = threading.RLock()
        self.columns, self.rows = column_names(self._table), lib.tbn_view_row_count(view)
        self._numbers = {name: number for number, name in enumerate(self.columns)}

    @property
    def seconds(self) -> dict[str, float]:
        """The time spent in the library so far: load, setup and compute."""
        with self._turn() as job:
            return job.seconds()

    def close(self) -> None:
        with self._lock:
            self._finalizer()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    @contextmanager
    def _turn(self) -> Iterator[Job]:
        if os.getpid() != self._job.process:
            # A thread that the child lacks may hold the lock. The library words the refusal.
            with Session() as session:
                session.fetch(lib.tbn_device_list, session.context, ffi.NULL, 0)
        with self._lock:
            if not self._finalizer.alive:
                raise ValueError("the scorer is closed")
            yield self._job

    def _number(self, name: str) -> int:
        if name in self._numbers:
            return self._numbers[name]
        with self._turn() as job:
            return job.find_column(self._table, name)

    def _index(self, families: Families) -> tuple[Array, Array]:
        children, parents = [], []
        for child, others in families:
            children.append(self._number(child))
            parents.append([self._number(name) for name in listed(others)])
        return np.array(children, np.int32), _padded(parents)

    def score(self, families: Families) -> Array:
        """The score of each (child, parents), in nats. One large batch is much the fastest."""
        return self.score_indices(*self._index(families))

    def score_indices(self, children: ArrayLike, parents: ArrayLike) -> Array:
        """The same for numbers of `columns`. A row of `parents` may end with -1s, for no parent."""
        children, parents = _indices(children, 1, "children"), _indices(parents, 2, "parents")
        count, width = parents.shape
        if len(children) != count:
            raise ValueError(f"there are {len(children)} children, but {count} rows of parents")
        families, scores = new_array("tbn_family", count), np.empty(count)
        families["child"] = children
        padded = parents.size and parents.min() < 0
        families["parent_count"] = sum(cells != -1 for cells in parents.T) if padded else width
        start, step = parents.ctypes.data, max(width, 1) * parents.itemsize
        families["parents"] = np.arange(start, start + count * step, step, dtype=np.uintp)
        with self._turn() as job:
            job.call(
                lib.tbn_scorer_score, self._scorer, address_of(families), count, address_of(scores)
            )
        return scores

    def _score_blocks(self, max_parents: int, take: Any) -> None:
        with self._turn() as job:
            taker = callback("tbn_score_callback", lambda _, block: take(block) or lib.TBN_OK)
            job.call(lib.tbn_scorer_score_all, self._scorer, max_parents, taker, ffi.NULL)

    def score_all(self, max_parents: int) -> tuple[Array, Array, Array]:
        """Scores every family of at most so many parents. Returns children, parents and scores."""
        width = min(max_parents, len(self.columns) - 1)
        blocks = []

        def take(block: Pointer) -> None:
            size = block.size
            sets = array_of(block.columns, block.count, size).view(np.int32)
            parents = np.full((block.count, size, width), -1, np.int32)
            for child in range(size):
                parents[:, child, : size - 1] = np.delete(sets, child, axis=1)
            scores = array_of(block.scores, sets.size)
            blocks.append((sets.ravel(), parents.reshape(sets.size, width), scores))

        self._score_blocks(max_parents, take)
        children, parents, scores = map(np.concatenate, zip(*blocks, strict=True))
        return children, parents, scores

    def _sum_all(self, max_parents: int) -> float:
        total = ffi.new("tbn_total *")
        self._score_blocks(
            max_parents, lambda b: lib.tbn_total_add(total, b.scores, b.count * b.size)
        )
        return float(lib.tbn_total_value(total))

    def _read(self, path: FilePath) -> tuple[Array, Array]:
        children: list[int] = []
        parents: list[list[int]] = []

        def take(_data: Pointer, families: Pointer, count: int) -> Any:
            children.extend(array_of(families, count)["child"].tolist())
            parents.extend(_parents_of(families[i]) for i in range(count))
            return lib.TBN_OK

        with self._turn() as job:
            arguments = (self._table, c_path(path), callback("tbn_families_callback", take))
            job.call(lib.tbn_families_read, job.context, *arguments, ffi.NULL)
        return np.array(children, np.int32), _padded(parents)


def score(
    data: Data,
    *,
    families: Families | FilePath | None = None,
    all: int | None = None,
    network: "Source | None" = None,
    interventions: str | None = None,
    sum: bool = False,
    **options: Unpack[keywords.ScoringInTime],
) -> Frame | float:
    """Scores a list of families, all of at most so many parents, or those of a network.

    Returns a frame of score, child, parent1, parent2, ..., or with `sum` the sum of the scores.
    """
    if [families is None, all is None, network is None].count(False) != 1:
        raise TypeError("score needs one of families, all and network")
    if interventions is not None and network is None:
        raise TypeError("interventions need a network")
    if options.keys() & keywords.Time.__annotations__.keys() and network is None:
        raise TypeError("a table in time is scored only with a network")
    if network is not None:
        with Job(options, keywords.ScoringInTime, interventions=interventions) as job:
            model = apply_network(job, data, network, fit=False)
        names = model.nodes
        children, parents = np.arange(len(names)), _padded([model._find(n)[1] for n in names])
        scores = array_of(lib.tbn_model_scores(model._pointer), len(names))
    else:
        with Scorer(data, **cast(keywords.Scoring, options)) as scorer:
            names = scorer.columns
            if all is not None and sum:
                return scorer._sum_all(all)
            if all is not None:
                children, parents, scores = scorer.score_all(all)
            elif families is not None:
                is_path = isinstance(families, str | os.PathLike)
                children, parents = (scorer._read if is_path else scorer._index)(families)  # type: ignore[arg-type]
                scores = scorer.score_indices(children, parents)
    return total_of(scores) if sum else _family_frame(names, children, parents, scores, data)


class ParentSets:
    """Each node's scored parent sets, best first, as exact solvers take them."""

    def __init__(self, pointer: Pointer, like: object) -> None:
        self._pointer, self._like = pointer, like
        nodes = range(lib.tbn_parent_sets_node_count(pointer))
        self.nodes = [text_of(lib.tbn_parent_sets_node_name(pointer, node)) for node in nodes]
        self.rows: int = lib.tbn_parent_sets_row_count(pointer)
        self.families: int = lib.tbn_parent_sets_family_count(pointer)  # that were scored

    def frame(self) -> Frame:
        """The sets, as `score` gives families."""
        children, parents, scores, value = [], [], [], ffi.new("double *")
        for node in range(len(self.nodes)):
            for index in range(lib.tbn_parent_sets_count(self._pointer, node)):
                parents.append(
                    _parents_of(lib.tbn_parent_sets_get(self._pointer, node, index, value))
                )
                children.append(node)
                scores.append(value[0])
        return _family_frame(self.nodes, children, _padded(parents), scores, self._like)

    def save(self, path: FilePath, *, numbers: bool = False) -> None:
        """Writes a .jkl file. With `numbers`, a node is written as its place in `nodes`."""
        with Session() as session, session.output(path) as stream:
            write = lib.tbn_parent_sets_write_jkl
            session.call(write, session.context, self._pointer, numbers, stream)


def parent_sets(data: Data, **options: Unpack[keywords.ParentSets]) -> ParentSets:
    """Lists the parent sets that can be in a best graph or, without `prune`, all of them."""
    with Job(options, keywords.ParentSets) as job:
        settings = job.options("parent_sets")
        arguments = (job.context, job.device, job.read(data), settings)
        return ParentSets(job.make(lib.tbn_parent_sets_create, *arguments, own=False), data)
