import gzip
import itertools
import math
import random
from collections import Counter

import pytest

TABLE = "A,B,Y\na,u,x\na,u,x\na,u,y\na,v,y\na,v,z\nb,u,z\nb,u,z\nb,u,x\n"


@pytest.fixture
def table(write):
    return write("t.csv", TABLE)


def parse(text):
    lines = (line.split("\t") for line in text.splitlines())
    return [(float(score), tuple(names)) for score, *names in lines]


def bic(rows, child, parents):
    cells = Counter((tuple(row[p] for p in parents), row[child]) for row in rows)
    groups = Counter(tuple(row[p] for p in parents) for row in rows)
    states = [len(set(column)) for column in zip(*rows)]
    parameters = (states[child] - 1) * math.prod(states[p] for p in parents)
    likelihood = sum(n * math.log(n / groups[group]) for (group, _), n in cells.items())
    return likelihood - parameters * math.log(len(rows)) / 2


@pytest.mark.parametrize(
    ("flags", "expected"),
    [
        ("", -13.523146),
        ("--score loglik", -5.205379),
        ("--penalty 1", -13.205379),
        ("--score ebic --gamma 1", -13.523146 - 8 * math.log(3)),
        ("--score bdeu", -12.881762),
        ("--score bdeu --ess 10", -9.396974),
        ("--score bd --pseudo-count 0.5", -9.818746),
        # 2 N MI, less twice the median of chi-square on 2 and on 4 degrees of freedom.
        ("--score mit --confidence 0.5", 2 * (8.657564 - 5.205379) - 1.386294 - 3.356694),
    ],
)
def test_flags_reach_the_score(tallybn, table, flags, expected):
    result = tallybn("score", table, "--families", "-", *flags.split(), input="Y\tA\tB\n")
    assert parse(result.stdout) == [(pytest.approx(expected, abs=1e-5), ("Y", "A", "B"))]


@pytest.mark.parametrize("shape", ["cpu", "gpu"])
def test_all_gives_every_family_and_a_list_gives_the_same_bits(tallybn, write, shape):
    generator = random.Random(2)
    rows = [[generator.randrange(2 + i % 3) for i in range(7)] for _ in range(500)]
    header = [f"v{i}" for i in range(7)]
    data = write("t.csv", "".join(",".join(map(str, row)) + "\n" for row in [header, *rows]))
    families = [
        (child, *(p for p in members if p != child))
        for size in (1, 2, 3)
        for members in itertools.combinations(range(7), size)
        for child in members
    ]

    text = tallybn("score", data, "--all", 2, "--kernel-shape", shape).stdout
    scores, names = zip(*parse(text))
    assert list(names) == [tuple(header[i] for i in family) for family in families]
    assert list(scores) == pytest.approx([bic(rows, f[0], f[1:]) for f in families], abs=1e-6)
    assert [line.split("\t")[0] for line in text.splitlines()] == [f"{s:.17g}" for s in scores]

    report = tallybn.json("score", data, "--all", 2)
    assert (report["scores"], report["families"]) == (list(scores), len(families))
    assert report["sum"] == pytest.approx(math.fsum(scores), rel=1e-15)

    shuffled = generator.sample(list(zip(scores, names)), len(scores))
    listed = write("list", "".join("\t".join(family) + "\n" for _, family in shuffled))
    again = tallybn.json("score", data, "--families", listed)
    assert (again["scores"], again["sum"]) == ([score for score, _ in shuffled], report["sum"])


def test_sum_prints_no_scores(tallybn, table):
    total = math.fsum(score for score, _ in parse(tallybn("score", table, "--all", 9).stdout))
    assert float(tallybn("score", table, "--all", 9, "--sum").stdout) == pytest.approx(total)
    report = tallybn.json("score", table, "--all", 9, "--sum")
    assert set(report) == {"families", "sum", "rows", "device", "seconds"}
    assert (report["families"], report["sum"], report["rows"]) == (12, pytest.approx(total), 8)
    assert set(report["seconds"]) == {"load", "setup", "compute"}
    assert all(0 < seconds < 300 for seconds in report["seconds"].values())


def test_an_empty_list_scores_nothing(tallybn, table):
    report = tallybn.json("score", table, "--families", "-", input="\n")
    assert (report["scores"], report["families"], report["sum"]) == ([], 0, 0)


def test_a_list_may_be_compressed_and_saved_on_windows(tallybn, table, write):
    clean = tallybn("score", table, "--families", write("clean", "Y\tA\nB\n")).stdout
    saved = write("saved.gz", gzip.compress("\ufeffY\tA\r\nB\t\r\n".encode()))
    assert tallybn("score", table, "--families", saved).stdout == clean


def test_a_huge_penalty_is_printed_and_one_past_every_double_is_refused(tallybn, write):
    names = [f"v{i}" for i in range(1100)]
    data = write("t.csv", "\n".join(map(",".join, [names, ["a"] * 1100, ["b"] * 1100])))
    report = tallybn.json("score", data, "--families", "-", input="\t".join(names[:901]))
    assert report["scores"] == [report["sum"]] == [pytest.approx(-(2**899) * math.log(2))]
    assert "limit" in tallybn.fails("score", data, "--families", "-", input="\t".join(names))


@pytest.mark.parametrize(
    ("family", "words"),
    [("Y\tNope", "Nope"), ("Y\tA\tY", "'Y' is among its own parents"), ("Y,A", "tabs")],
)
def test_a_bad_family_is_named_with_its_line(tallybn, table, family, words):
    message = tallybn.fails("score", table, "--families", "-", "--json", input=f"A\n{family}\n")
    assert "standard input, line 2" in message
    assert words in message


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ("absent.csv", "--all K"),
        ("absent.csv --all 1 --families x", "--all K"),
        ("- --families -", "standard input"),
        ("absent.csv --all 1 --score best", "best"),
        ("absent.csv --all 1 --score bdeu --ess 0", "0"),
        ("absent.csv --all 1 --penalty -1", "negative"),
    ],
)
def test_bad_usage_shows_before_the_table_is_read(tallybn, arguments, words):
    assert words in tallybn.fails("score", *arguments.split(), status=2)


@pytest.mark.parametrize("score", ["bic", "bds"])
@pytest.mark.parametrize("sets", [slice(0, 200), slice(403, 611), slice(930, None)])
def test_a_stretch_of_all_families_has_their_scores(tallybn, write, score, sets):
    """Such a list is counted by a sweep of part of the sets."""
    draw = random.Random(5)
    rows = [[draw.choice("abc"[: 2 + i % 2]) for i in range(20)] for _ in range(300)]
    table = write("t.csv", "\n".join(map(",".join, [[f"v{i}" for i in range(20)], *rows])))
    triples = tallybn("score", table, "--all", 2, "--score", score).stdout.splitlines()[400:]
    lines = triples[3 * sets.start : sets.stop and 3 * sets.stop][::-1]
    families = "".join(line.partition("\t")[2] + "\n" for line in lines)
    result = tallybn("score", table, "--families", "-", "--score", score, input=families)
    assert result.stdout.splitlines() == lines
