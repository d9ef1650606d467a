"""The examples of the docs."""

import re
import subprocess

import pytest


@pytest.fixture
def commute(root):
    return root / "docs/example/commute.csv"


def test_the_c_example_prints_each_parents_gain(tallybn, commute):
    example = tallybn.path.parent / "tests/example"
    output = subprocess.check_output([example, commute, "late"], text=True)
    gains = {name: float(gain) for name, gain in map(str.split, output.splitlines())}
    assert len(gains) == 7

    families = "late\n" + "".join(f"late\t{parent}\n" for parent in gains)
    report = tallybn.json("score", commute, "--score", "bdeu", "--families", "-", input=families)
    alone, *scores = report["scores"]
    assert list(gains.values()) == pytest.approx([score - alone for score in scores], abs=1e-3)

    failure = subprocess.run([example, commute, "nope"], capture_output=True, text=True)
    assert (failure.returncode, "nope" in failure.stderr) == (1, True)


def test_the_demo_finds_the_links_of_the_network_behind_its_table(tallybn, commute):
    families = re.findall(r"\( (\w+) \| (.*) \)", commute.with_suffix(".bif").read_text())
    links = {frozenset((child, parent)) for child, of in families for parent in of.split(", ")}
    assert len(links) == 8
    assert set(map(frozenset, tallybn.json("learn", commute)["arcs"])) == links
