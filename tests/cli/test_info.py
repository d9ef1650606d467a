"""tallybn info, against entropies that are computed here from their definition."""

import csv
import io
import itertools
import math
import random
from collections import Counter
from xml.etree import ElementTree

import pytest

TINY = "A,B,Y\na,u,x\na,u,x\na,u,y\na,v,y\na,v,z\nb,u,z\nb,u,z\nb,u,x\n"
SVG = "{http://www.w3.org/2000/svg}"


def as_csv(columns):
    text = io.StringIO()
    csv.writer(text).writerows([columns, *zip(*columns.values(), strict=True)])
    return text.getvalue()


def chain(names, rows=400):
    """Each column mostly copies the one before."""
    draw = random.Random(1)
    columns, before = {}, [0] * rows
    for i, name in enumerate(names):
        before = [v if draw.random() < 0.5 else draw.randrange(2 + i % 3) for v in before]
        columns[name] = [f"s{v}" for v in before]
    return columns


def entropy(columns, names):
    cells = Counter(zip(*(columns[name] for name in names), strict=True)).values()
    return -sum(n / sum(cells) * math.log(n / sum(cells)) for n in cells)


def information(columns, x, y, given):
    def h(*names):
        return entropy(columns, [*names, *given])

    return h(x) + h(y) - h(x, y) - h()


def test_the_worked_test(tallybn, write):
    (pair,) = tallybn.json("info", write("t.csv", TINY), "Y", "A", "--given", "B")["pairs"]
    assert (pair["x"], pair["y"], pair["degrees"]) == ("Y", "A", 4)
    assert pair["g2"] == pytest.approx(4.498681, abs=1e-6)
    assert pair["p_value"] == pytest.approx(math.exp(-4.498681 / 2) * (1 + 4.498681 / 2))


@pytest.mark.parametrize("given", [[], ["c"], ["e", "a"]])
def test_all_pairs_match_the_definition(tallybn, write, given):
    columns = chain("abcdef")
    path = write("t.csv", as_csv(columns))
    flags = [word for name in given for word in ("--given", name)]
    names = [name for name in columns if name not in given]
    report = tallybn.json("info", path, *flags)
    assert report["columns"] == names
    assert report["entropy"] == pytest.approx([information(columns, x, x, given) for x in names])
    pairs = list(itertools.combinations(names, 2))
    assert [(p["x"], p["y"]) for p in report["pairs"]] == pairs
    expected = [information(columns, x, y, given) for x, y in pairs]
    assert [p["information"] for p in report["pairs"]] == pytest.approx(expected, abs=1e-9)

    matrix = tallybn.json("info", path, *flags, "--matrix")["information"]
    assert [row[i] for i, row in enumerate(matrix)] == report["entropy"]
    assert matrix[1][0] == matrix[0][1] == report["pairs"][0]["information"]
    assert tallybn.json("info", path, *flags, "--entropy")["entropy"] == report["entropy"]
    (swapped,) = tallybn.json("info", path, names[1], names[0], *flags)["pairs"]
    assert swapped["information"] == matrix[0][1]


@pytest.mark.parametrize(
    "columns",
    [
        {"X": "aabb", "Y": "abab", "Z": "aabb"},
        {"X": "aaaaaaabbbbbbb" * 3, "Y": "aabbbcc" * 6, "Z": "u" * 14 + "v" * 28},
        {"X": "aaaa", "Y": "abab", "Z": "aabb"},
    ],
)
def test_exact_independence_has_a_p_value_of_1(tallybn, write, columns):
    (pair,) = tallybn.json("info", write("t.csv", as_csv(columns)), "--given", "Z")["pairs"]
    assert (pair["information"], pair["g2"], pair["p_value"]) == (0, 0, 1)


def test_text_has_the_numbers_of_json(tallybn, write, tmp_path):
    path = write("t.csv", TINY)
    report = tallybn.json("info", path, "-o", "pairs.csv")
    with open(tmp_path / "pairs.csv") as file:
        lines = list(csv.DictReader(file))
    assert [float(line["p_value"]) for line in lines] == [p["p_value"] for p in report["pairs"]]
    assert tallybn("info", path, "Y").stdout == f"column\tentropy\nY\t{report['entropy'][2]:.17g}\n"
    square = [line.split("\t") for line in tallybn("info", path, "--matrix").stdout.splitlines()]
    assert square[0] == ["column", "A", "B", "Y"]
    assert float(square[3][1]) == report["pairs"][1]["information"]


@pytest.mark.parametrize("given", [[], ["a"], ["c", "a"]])
def test_each_measure_takes_the_rows_that_its_own_columns_show(tallybn, write, given):
    draw = random.Random(2)
    columns = chain("abcdefgh") | {"empty": [""] * 400}
    for name in "cdefg":
        columns[name] = [cell if draw.random() < 0.6 else "" for cell in columns[name]]

    def complete(*names):
        rows = [row for row in zip(*(columns[name] for name in names)) if all(row)]
        return {name: [row[i] for row in rows] for i, name in enumerate(names)}

    def states(name):
        return max(len(set(columns[name]) - {""}), 1)

    command = "info", write("t.csv", as_csv(columns)), *(f"--given={name}" for name in given)
    report = tallybn.json(*command)
    entropies = [information(complete(x, *given), x, x, given) for x in report["columns"]]
    assert report["entropy"] == pytest.approx(entropies)
    assert tallybn.json(*command, "--entropy")["entropy"] == report["entropy"]
    assert len(report["pairs"]) == math.comb(9 - len(given), 2)
    for pair in report["pairs"]:
        x, y = pair["x"], pair["y"]
        shown = complete(x, y, *given)
        assert pair["rows"] == len(shown[x])
        assert pair["information"] == pytest.approx(information(shown, x, y, given), abs=1e-9)
        assert pair["g2"] == pytest.approx(2 * pair["rows"] * pair["information"])
        assert pair["degrees"] == (states(x) - 1) * (states(y) - 1) * math.prod(map(states, given))
    (alone,) = tallybn.json(*command, "e", "d")["pairs"]
    assert alone | {"x": "d", "y": "e"} in report["pairs"]
    dropped = tallybn.json(*command, "--drop=empty", "--gaps=drop")["pairs"]
    assert {pair["rows"] for pair in dropped} == {len(complete(*"abcdefgh")["a"])}


def test_the_heat_map_keeps_names_as_text(tallybn, write, tmp_path):
    names = ["<script>", "a & b", 'très "haut"']
    tallybn("info", write("t.csv", as_csv(chain(names))), "-o", "map.svg")
    picture = ElementTree.parse(tmp_path / "map.svg")
    labels = [text.text for text in picture.iter(SVG + "text")]
    assert all(labels.count(name) == 2 for name in names)
    assert sum(path.get("d").count("M") for path in picture.iter(SVG + "path")) == 6
    assert any(t.text.startswith("<script> and a & b: ") for t in picture.iter(SVG + "title"))


def test_mistakes_are_named(tallybn, write):
    path = write("t.csv", TINY)
    assert '"Q"' in tallybn.fails("info", path, "--given", "Q")
    assert "'A' is named twice" in tallybn.fails("info", path, "A", "Y", "--given", "A", status=2)
    assert "--entropy" in tallybn.fails("info", path, "--entropy", "--matrix", status=2)
    everything = ["--given", "A", "--given", "B", "--given", "Y"]
    assert "every column" in tallybn.fails("info", path, *everything, status=2)
