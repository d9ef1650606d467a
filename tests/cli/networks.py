"""Networks and tables for the tests of models, and an oracle on the JSON format."""

import csv
import io
import itertools
import json
import math
import random

# The first row of a table is P(A), and P(Y = y) is 0.6.
SMALL = """network small {
}
variable A {
  type discrete [ 2 ] { a, b };
}
variable Y {
  type discrete [ 2 ] { y, n };
}
probability ( A ) {
  table 0.5, 0.5;
}
probability ( Y | A ) {
  (a) 0.9, 0.1;
  (b) 0.3, 0.7;
}
"""

AWKWARD = {
    "dose (mg)": ["(0,5]", "très haut", "NA"],
    "dose_mg": ["1", "2.5", "-1", "007"],
    "<b>": ["<=50K", ">50K", "</script><script>alert(1)</script>"],
    'a"b': ['5"', "a\\", "&amp;", "x;y"],
    "=1+1": ["=A1", "@x", "'=q", "-x"],
    "variable": ["table", "default", "probability"],
    "a probability table": ["my variable", "network x", "property_1", "type"],
    "2nd\\": ["高", "低", "1e5"],
    "constant": ["always"],
    "two\nlines --> {|}": ["TRUE", "FALSE", "//", "/*"],
}


def random_model(states, seed=1, most_parents=2):
    """A model in our JSON with these names and states, and with some rows left to the default."""
    draw = random.Random(seed)

    def row(count):
        weights = [draw.random() ** 3 + 1e-7 for _ in range(count)]
        return [weight / sum(weights) for weight in weights]

    nodes = []
    for name, labels in states.items():
        earlier = [node["name"] for node in nodes[-4:]]
        parents = draw.sample(earlier, min(most_parents, len(earlier)))
        configurations = itertools.product(*(states[parent] for parent in parents))
        rows = [
            {"given": list(given), "p": row(len(labels))}
            for given in configurations
            if draw.random() < 0.8
        ]
        nodes.append(
            {"name": name, "states": labels, "parents": parents}
            | {"rows": rows, "default": row(len(labels))}
        )
    return {"format": "tallybn", "version": 1, "nodes": nodes}


def load(tallybn, path):
    """Any model as our JSON."""
    return json.loads(tallybn("convert", path, "-").stdout)


def node_of(model, name):
    return next(node for node in model["nodes"] if node["name"] == name)


def distribution(node, given):
    rows = {tuple(row["given"]): row["p"] for row in node["rows"]}
    return rows.get(tuple(given), node.get("default"))


def dense_tables(model):
    """Each node's probabilities: its own state changes fastest, and then its last parent's."""
    tables = []
    for node in model["nodes"]:
        states = [node_of(model, parent)["states"] for parent in node["parents"]]
        tables.append(
            [p for given in itertools.product(*states) for p in distribution(node, given)]
        )
    return tables


def joint(model):
    """Yields every assignment, as a dict, with its probability."""
    nodes = model["nodes"]
    for states in itertools.product(*(node["states"] for node in nodes)):
        cells = {node["name"]: state for node, state in zip(nodes, states)}
        rows = [distribution(node, [cells[p] for p in node["parents"]]) for node in nodes]
        yield cells, math.prod(r[n["states"].index(s)] for r, n, s in zip(rows, nodes, states))


def rows_of(text):
    return list(csv.reader(io.StringIO(text)))
