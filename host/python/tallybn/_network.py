"""What a model holds, and its files."""

import csv
import io
import itertools
import os
import shutil
from collections.abc import Iterable
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np

from ._frames import arcs_in, column_names, state_labels
from ._library import (
    Array,
    FilePath,
    Pointer,
    array_of,
    c_path,
    c_text,
    ffi,
    format_of,
    lib,
    optional_text,
    text_of,
    total_of,
)
from ._session import Session

if TYPE_CHECKING:
    import networkx

# A model, its file, a string such as "[A][B|A]", a list of arcs, or a NetworkX graph.
Source: TypeAlias = "Network | FilePath | Iterable[tuple[str, str]] | networkx.DiGraph[Any]"
Arc: TypeAlias = tuple[str, str]


def node_names(graph: Pointer) -> list[str]:
    count = lib.tbn_graph_node_count(graph)
    return [text_of(lib.tbn_graph_node_name(graph, node)) for node in range(count)]


def arcs_of(graph: Pointer) -> list[Arc]:
    names = node_names(graph)
    arcs = array_of(lib.tbn_graph_arcs(graph), lib.tbn_graph_arc_count(graph))
    return [(names[start], names[end]) for start, end in arcs.tolist()]


def _parse(session: Session, name: bytes, text: str) -> Pointer:
    return session.make(lib.tbn_model_parse, session.context, name, c_text(text), own=False)


def _from_graph(session: Session, source: Any) -> Pointer:
    numbers = {node: number for number, node in enumerate(source.nodes)}
    names = [ffi.new("char[]", c_text(node)) for node in numbers]
    arcs = [(numbers[start], numbers[end]) for start, end in source.edges()]
    graph = session.make(lib.tbn_graph_create, session.context, names, len(names), arcs, len(arcs))
    return session.make(lib.tbn_model_create, session.context, graph, own=False)


def open_model(source: Source) -> Pointer:
    if isinstance(source, Network):
        return source._pointer
    with Session() as session:
        if isinstance(source, str | os.PathLike):
            return session.make(lib.tbn_model_read, session.context, c_path(source), own=False)
        if hasattr(source, "edges"):
            return _from_graph(session, source)
        text = io.StringIO()
        csv.writer(text, quoting=csv.QUOTE_ALL).writerows([("from", "to"), *arcs_in(source)])
        return _parse(session, b"the list of arcs", text.getvalue())


def network_of(source: Source) -> "Network":
    return source if isinstance(source, Network) else Network(open_model(source))


class Network:
    """A graph and, once it is fitted, a table of probabilities for each node. It never changes."""

    def __init__(self, pointer: Pointer) -> None:
        self._pointer = pointer

    @property
    def _graph(self) -> Pointer:
        return lib.tbn_model_graph(self._pointer)

    @property
    def _variables(self) -> Pointer:
        return lib.tbn_model_variables(self._pointer)

    @property
    def nodes(self) -> list[str]:
        return column_names(self._variables)

    @property
    def arcs(self) -> list[Arc]:
        return arcs_of(self._graph)

    @property
    def fitted(self) -> bool:
        return bool(lib.tbn_model_is_fitted(self._pointer))

    @property
    def states(self) -> dict[str, list[str]]:
        return {name: state_labels(self._variables, node) for node, name in enumerate(self.nodes)}

    @property
    def cuts(self) -> dict[str, Array]:
        """The cut points of each binned node."""
        table = self._variables
        return {
            name: array_of(cuts, lib.tbn_table_state_count(table, node) - 1)
            for node, name in enumerate(self.nodes)
            if (cuts := lib.tbn_table_cuts(table, node))
        }

    @property
    def notes(self) -> list[tuple[str, str]]:
        """What reading the data did to which column."""
        count = ffi.new("size_t *")
        notes = lib.tbn_table_notes(self._variables, count)
        return [(text_of(notes[i].column), text_of(notes[i].text)) for i in range(count[0])]

    @property
    def score(self) -> float:
        """The sum of the nodes' scores, in nats. NaN if the model records none."""
        scores = lib.tbn_model_scores(self._pointer)
        return total_of(array_of(scores, len(self.nodes))) if scores else float("nan")

    @property
    def gains(self) -> dict[Arc, float]:
        """How far the score falls when each arc alone is removed, if the model records that."""
        gains = lib.tbn_model_gains(self._pointer)
        return {arc: gains[i] for i, arc in enumerate(self.arcs) if gains}

    def setting(self, name: str) -> str | None:
        """One of the settings that made the model, such as "search"."""
        return optional_text(lib.tbn_model_setting(self._pointer, c_text(name)))

    def _find(self, node: str) -> tuple[int, list[int]]:
        graph = self._graph
        with Session() as session:
            number = session.fetch(lib.tbn_graph_find_node, session.context, graph, c_text(node))
        count = lib.tbn_graph_parent_count(graph, number)
        return number, array_of(lib.tbn_graph_parents(graph, number), count).tolist()

    def parents(self, node: str) -> list[str]:
        return [text_of(lib.tbn_graph_node_name(self._graph, i)) for i in self._find(node)[1]]

    def probabilities(self, node: str) -> Array:
        """A node's table, with an axis for each of its parents and a last one for itself."""
        if not self.fitted:
            raise ValueError("the model is a bare graph, with no probabilities; fit it first")
        number, parents = self._find(node)
        shape = [lib.tbn_table_state_count(self._variables, i) for i in (*parents, number)]
        table = np.empty(shape)
        for states in itertools.product(*map(range, shape[:-1])):
            row = lib.tbn_model_distribution(self._pointer, number, states)
            table[states] = ffi.unpack(row, shape[-1])
        return table

    def text(self, format: str = "json") -> str:
        """The model in one of the formats of `save`."""
        with Session() as session:
            kind = format_of(format)
            return session.text(lib.tbn_model_write, session.context, self._pointer, kind)

    def save(self, path: FilePath, format: str | None = None) -> None:
        """Writes a file, whole or not at all, by default in the format of its extension."""
        with Session() as session:
            if format is None:
                session.call(lib.tbn_model_save, session.context, self._pointer, c_path(path))
                return
            kind = format_of(format)
            with session.output(path) as stream:
                session.call(lib.tbn_model_write, session.context, self._pointer, kind, stream)

    def to_networkx(self) -> "networkx.DiGraph[str]":
        """The graph, with each node's `states` and each arc's `gain`."""
        import networkx

        graph: networkx.DiGraph[str] = networkx.DiGraph()
        graph.add_nodes_from((node, {"states": states}) for node, states in self.states.items())
        graph.add_edges_from(self.arcs)
        networkx.set_edge_attributes(graph, self.gains, "gain")
        return graph

    def to_pgmpy(self) -> Any:
        """A DiscreteBayesianNetwork, with its tables if the model is fitted."""
        from pgmpy.factors.discrete import TabularCPD
        from pgmpy.models import DiscreteBayesianNetwork

        network, states = DiscreteBayesianNetwork(), self.states
        network.add_nodes_from(self.nodes)
        network.add_edges_from(self.arcs)
        for node in self.nodes if self.fitted else ():
            parents, table = self.parents(node), self.probabilities(node)
            *sizes, size = table.shape
            labels = {name: states[name] for name in (node, *parents)}
            values = table.reshape(-1, size).T
            network.add_cpds(TabularCPD(node, size, values, parents, sizes, state_names=labels))
        return network

    def __repr__(self) -> str:
        score = (
            "" if np.isnan(self.score) else f", {self.setting('score') or 'bic'} {self.score:.6f}"
        )
        size = f"{len(self.nodes)} nodes, {len(self.arcs)} arcs"
        return f"<tallybn.{type(self).__name__}: {size}{score}>"

    def _repr_svg_(self) -> str | None:
        """A notebook shows the graph, if Graphviz is there to lay it out."""
        return self.text("svg") if shutil.which("dot") else None

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_pointer": self.text()}

    def __setstate__(self, state: dict[str, Any]) -> None:
        with Session() as session:
            vars(self).update(state, _pointer=_parse(session, b"the pickle", state["_pointer"]))
