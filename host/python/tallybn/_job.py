"""A session with keywords. They reach the library's option structs by the names of their fields."""

import math
import operator
import os
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np

from ._frames import Data, arcs_in, columns_of
from ._library import (
    Pointer,
    address_of,
    c_path,
    c_text,
    choose,
    enum_names,
    ffi,
    label_of,
    lib,
    listed,
)
from ._native import MACROS
from ._network import Network, network_of
from ._session import Session, callback


class Job(Session):
    def __init__(
        self, keywords: Mapping[str, Any], accepted: type, device: bool = True, **named: object
    ) -> None:
        """`keywords` are checked against a class of the module `keywords`, and `named` are not."""
        if unknown := keywords.keys() - accepted.__annotations__.keys():
            raise TypeError(f"unexpected keyword argument {min(unknown)!r}")
        self.keywords = {
            name: value for name, value in {**keywords, **named}.items() if value is not None
        }
        super().__init__()
        try:
            if device:
                self.open_device(self.options("device"))
        except BaseException:
            self.close(failed=True)
            raise

    def refuse(self, group: type, cause: str) -> None:
        """Refuses each keyword of a class of the module `keywords`."""
        if given := self.keywords.keys() & group.__annotations__.keys():
            raise ValueError(f"{min(given)} has no use with {cause}")

    def options(self, name: str, *subjects: Pointer) -> Pointer:
        """A tbn_NAME_options, as the keywords ask, and checked against any `subjects`."""
        options = self.keep(ffi.new(f"tbn_{name}_options *"))
        getattr(lib, f"tbn_{name}_options_init")(options)
        self.fill(options[0])
        if check := getattr(lib, f"tbn_{name}_options_check", None):
            self.call(check, self.context, *subjects, options)
        return options

    def fill(self, struct: Pointer) -> None:
        for name, field in ffi.typeof(struct).fields:
            keyword = "score" if name == "name" else name  # as in tbn_learn_options.score.name
            if name == "rules":
                struct.rules, struct.rule_count = self._rules()
            elif name == "tiers":
                tiers = [self.strings(tier) for tier in listed(self.keywords.get("tier", ()))]
                struct.tiers, struct.tier_count = self.array("tbn_strings", tiers), len(tiers)
            elif name == "declarations":
                struct.declarations, struct.declaration_count = self._declarations()
            elif field.type.kind == "struct" and field.type is not ffi.typeof("tbn_strings"):
                self.fill(getattr(struct, name))
            elif keyword in self.keywords:
                try:
                    setattr(struct, name, self._convert(keyword, field.type))
                except (TypeError, OverflowError) as error:
                    kind = TypeError if isinstance(error, TypeError) else ValueError
                    raise kind(f"{keyword} cannot be {self.keywords[keyword]!r}") from error

    def _convert(self, keyword: str, kind: Any) -> Any:
        value = self.keywords[keyword]
        if kind.kind == "enum":
            return choose(keyword, value, enum_names(kind))
        if kind is ffi.typeof("char"):
            return c_text(value)
        if kind is ffi.typeof("char *"):
            return self.string(value)
        if kind is ffi.typeof("tbn_strings"):
            return self.strings(value)
        if kind is ffi.typeof("tbn_model *"):
            return self.network(keyword)
        if kind is ffi.typeof("tbn_graph *"):
            return lib.tbn_model_graph(self.network(keyword))
        if keyword == "memory" and kind is ffi.typeof("uint64_t"):
            return operator.index(value) << 20
        if keyword == "discount" and value == "auto":
            return math.nan
        # To the library these would mean the default.
        if keyword in ("penalty", "threshold") and value < 0:
            raise ValueError(f"{keyword} cannot be negative")
        if keyword == "time_limit" and value == 0:
            raise ValueError("time_limit must be above 0")
        return value if kind is ffi.typeof("double") else operator.index(value)

    def string(self, value: object) -> Pointer:
        return self.keep(ffi.new("char[]", c_text(value)))

    def array(self, kind: str, items: list[Any]) -> Pointer:
        return self.keep(ffi.new(f"{kind}[]", items))

    def strings(self, values: Any) -> tuple[Pointer, int]:
        """They share one buffer, as a column may have a label for every row."""
        labels = [label_of(value) for value in listed(values)]
        text = self.keep(
            np.frombuffer("\0".join(["", *labels, ""]).encode(errors="surrogateescape"), np.uint8)
        )
        starts = np.flatnonzero(text[:-1] == 0) + 1
        if len(starts) > len(labels):
            c_text(next(label for label in labels if "\0" in label))
        items = self.keep(starts.astype(np.uintp) + np.uintp(text.ctypes.data))
        return ffi.cast("char **", address_of(items)), len(labels)

    def network(self, keyword: str) -> Pointer:
        """The model that a keyword stands for, or NULL."""
        if keyword not in self.keywords:
            return ffi.NULL
        self.keywords[keyword] = network = network_of(self.keywords[keyword])
        return network._pointer

    def _mapping(self, keyword: str) -> Mapping[Any, Any]:
        if not isinstance(value := self.keywords.get(keyword, {}), Mapping):
            raise TypeError(f"{keyword} must be a mapping, not {value!r}")
        return value

    def _declarations(self) -> tuple[Pointer, int]:
        found = []
        for name, states in self._mapping("states").items():
            labels, count = self.strings(states)
            found.append({"name": self.string(name), "state_count": count, "labels": labels})
        for name, points in self._mapping("cuts").items():
            cuts = self.array("double", listed(points))
            found.append({"name": self.string(name), "state_count": len(cuts) + 1, "cuts": cuts})
        return self.array("tbn_declaration", found), len(found)

    def _rules(self) -> tuple[Pointer, int]:
        rules: list[tuple[Pointer, Pointer, float]] = []

        def add(arc: Iterable[object], probability: float) -> int:
            start, end = (ffi.NULL if name == "*" else self.string(name) for name in arc)
            rules.append((start, end, probability))
            return int(lib.TBN_OK)

        def take(_data: Pointer, rule: Pointer) -> int:
            ends = (getattr(rule, "from"), rule.to)
            return add((ffi.string(end).decode() if end else "*" for end in ends), rule.probability)

        kinds = {"require": 1, "forbid": 0, "arc_prior": MACROS["TBN_OWN_PROBABILITY"]}
        for keyword, probability in kinds.items():
            given = self.keywords.get(keyword, ())
            for arc in arcs_in(given):
                if isinstance(arc, str | os.PathLike):
                    taker = callback("tbn_status(void *, tbn_arc_rule *)", take)
                    arguments = (c_path(arc), probability, taker, ffi.NULL)
                    self.call(lib.tbn_arc_rules_read, self.context, *arguments)
                else:
                    add(arc, self._mapping(keyword)[arc] if probability < 0 else probability)
        return self.array("tbn_arc_rule", rules), len(rules)

    def source(self, data: Data, **fields: object) -> tuple[bytes, Pointer]:
        """The path and the options with which any of the library's readers reads the data."""
        options = self.options("read")
        for name, value in fields.items():
            setattr(options, name, value)
        if isinstance(data, str | os.PathLike):
            return c_path(data), options
        columns, rows = self.keep(columns_of(data))
        described = []
        for column in columns:
            fields = {"name": self.string(column.name)} | column.describe_cells()
            if column.labels is not None:
                fields["labels"], fields["label_count"] = self.strings(column.labels)
                fields["declared"] = column.declared
            described.append(fields)
        frame = (self.array("tbn_frame_column", described), len(described), rows)
        options.frame = self.array("tbn_frame", [frame])
        return b"the frame", options

    def read(self, data: Data, network: Network | None = None, **fields: object) -> Pointer:
        """The table of a job on a network, under the prior network of the keywords."""
        models = (network._pointer if network else ffi.NULL, self.network("prior_network"))
        source = self.source(data, **fields)
        return self.make(lib.tbn_table_read_for_job, self.context, *source, *models)

    def read_states(self, data: Data, network: Network, **fields: object) -> Pointer:
        """The table to which a model's probabilities are applied."""
        arguments = (*self.source(data, **fields), network._pointer, lib.TBN_MATCH_STATES)
        return self.make(lib.tbn_table_read_for_model, self.context, *arguments)

    def find_column(self, table: Pointer, name: object) -> int:
        return int(self.fetch(lib.tbn_table_find_column, self.context, table, c_text(name)))
