"""Our files and answers in the real bnlearn, pgmpy and pyAgrum.

Each is looked for through `Rscript` or `python` on $PATH, and its tests are skipped without it.
"""

import json
import random
import shutil
import subprocess
from pathlib import Path

import pytest
from networks import AWKWARD, dense_tables, load, random_model, rows_of

SCRIPTS = Path(__file__).parent / "peer_scripts"


def require(name, *probe):
    if not shutil.which(probe[0]) or subprocess.run(probe, capture_output=True).returncode:
        pytest.skip(f"{name} is not installed for the {probe[0]} on $PATH")

    def run(script, *arguments):
        command = [probe[0], SCRIPTS / script, *arguments]
        result = subprocess.run(command, capture_output=True, text=True)
        assert result.returncode == 0, result.stderr
        return [json.loads(line) for line in result.stdout.splitlines()]

    return run


def require_module(name):
    probe = f"import importlib.util as u; exit(not u.find_spec('{name}'))"
    return require(name, "python", "-c", probe)


@pytest.fixture
def export(tallybn, write, tmp_path):
    """export(name) writes a model with awkward names, and gives its path and its content."""

    def export_as(name):
        model = random_model(AWKWARD) | {"settings": {"interventions": "variable (set), é"}}
        tallybn("convert", write("m.json", json.dumps(model)), name)
        return tmp_path / name, load(tallybn, name)

    return export_as


def tables_of(model, tolerance):
    pairs = zip(model["nodes"], dense_tables(model))
    return {node["name"]: pytest.approx(table, rel=tolerance) for node, table in pairs}


def test_bnlearn_loads_our_bif(export):
    run = require("bnlearn", "Rscript", "-e", "library(bnlearn)")
    path, model = export("m.bif")
    assert run("bnlearn_tables.R", path) == [tables_of(model, 1e-12)]


def test_pgmpy_loads_both_formats(export):
    run = require_module("pgmpy")
    paths, models = zip(export("m.bif"), export("m.xmlbif"))
    assert run("pgmpy_tables.py", *paths) == [tables_of(model, 1e-12) for model in models]


@pytest.mark.parametrize("name", ["m.bif", "m.bifxml"])
def test_pyagrum_loads_both_formats(export, name):
    """It reads BIF in single precision."""
    run = require_module("pyagrum")
    path, model = export(name)
    parents = json.dumps({node["name"]: node["parents"] for node in model["nodes"]})
    assert run("pyagrum_tables.py", path, parents) == [tables_of(model, 1e-6)]


def test_posteriors_equal_pyagrums(tallybn, write, tmp_path):
    run = require_module("pyagrum")
    model = random_model({f"n{i}": ["a", "b", "c"] for i in range(40)}, most_parents=3)
    tallybn("convert", write("m.json", json.dumps(model)), "m.bifxml")
    names, *rows = rows_of(tallybn("sample", "m.json", "--rows", 100).stdout)
    draw = random.Random(1)
    rows = [
        [cell if i == 0 or draw.random() < 0.3 else "" for i, cell in enumerate(r)] for r in rows
    ]
    data = write("t.csv", "\n".join(map(",".join, [names, *rows])))
    (theirs,) = run("pyagrum_posteriors.py", tmp_path / "m.bifxml", data, "n20")
    ours = rows_of(tallybn("predict", "m.json", data, "--target", "n20").stdout)[1:]
    assert [[float(p) for p in row[1:]] for row in ours] == [pytest.approx(p) for p in theirs]


def test_strengths_and_distance_agree_with_bnlearn(tallybn, write, root, tmp_path):
    """An order of the columns leaves the two climbs no ties to break differently."""
    bnlearn = require("bnlearn", "Rscript", "-e", "library(bnlearn)")
    truth = root / "docs/example/commute.bif"
    data = write("t.csv", tallybn("sample", truth, "--rows", 150).stdout)
    tiers = [f"--tier={name}" for name in rows_of(data.read_text())[0]]
    result = tallybn.json("learn", data, *tiers, "--search=hc", "--bootstrap=1000", "-o", "m.bif")
    distance, *theirs = bnlearn("bnlearn_confidence.R", truth, tmp_path / "m.bif", data)
    assert tallybn.json("compare", truth, "m.bif")["shd"] == distance > 0
    ours = {(pair["from"], pair["to"]): pair["strength"] for pair in result["strengths"]}
    assert any(0.2 < strength < 0.8 for _, _, strength in theirs)
    for start, end, strength in theirs:
        assert ours.get((start, end), 0) == pytest.approx(strength, abs=0.07)
