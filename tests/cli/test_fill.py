"""tallybn fill: the file comes back as it was, but for its gaps."""

import collections
import gzip
import itertools
import json
import math
import random
import statistics

import pytest
from networks import SMALL, rows_of

# Y follows A exactly, so every gap has one right value.
PAIRS = [("café", "x;y"), ("b", "n")] * 10


def saved(rows, separator, end, gaps=()):
    """A file with a title, row names, free text, odd blanks and quotes, and an empty last row."""
    lines = ["Survey of 2020", separator.join(["", "A", "note", "Y"])]
    for number, (a, y) in enumerate(rows):
        cells = [f"r{number}", a, f'"said{end}{number}"' if number % 7 == 3 else f"n{number}"]
        cells.append(f'"{y}"')
        for row, column, mark in gaps:
            if row == number:
                cells[column] = mark
        lines.append(f"{cells[0]}{separator} {cells[1]}{separator}" + separator.join(cells[2:]))
        if number == 5:
            lines.append("")
    return end.join([*lines, separator * 3])


@pytest.mark.parametrize(
    ("separator", "end", "encoding", "flags"),
    [
        (",", "\n", "utf-8", []),
        (";", "\r\n", "utf-8-sig", []),
        ("\t", "\r", "utf-8", []),
        (",", "\r\n", "cp1252", ["--encoding=windows-1252"]),
        ("\t", "\r\n", "utf-16", ["--encoding=UTF-16"]),
    ],
)
def test_only_the_gaps_change(tallybn, tmp_path, separator, end, encoding, flags):
    gaps = [(0, 1, "NA"), (3, 3, ""), (6, 3, '"?"'), (19, 1, "N/A"), (18, 3, "")]
    data = gzip.compress(saved(PAIRS, separator, end, gaps).encode(encoding))
    result = tallybn.json("fill", "-", "-o", "out.csv", *flags, input=data)
    assert result["filled"] == len(gaps)
    assert (tmp_path / "out.csv").read_bytes() == saved(PAIRS, separator, end).encode(encoding)


def test_an_encoding_with_shifts_ends_as_it_began(tallybn, tmp_path):
    text = "A,B\n" + "x,雨\ny,雪\n" * 9 + "{},雨"
    data = text.format("").encode("iso2022_jp")
    tallybn("fill", "-", "--encoding=ISO-2022-JP", "-o", "out.csv", input=data)
    assert (tmp_path / "out.csv").read_bytes() == text.format("x").encode("iso2022_jp")


def test_a_table_with_no_gaps_comes_back_whole(tallybn, root):
    path = root / "docs/example/commute.csv"
    assert tallybn("fill", path).stdout == path.read_text()


def test_the_input_is_not_overwritten(tallybn, write):
    path = write("t.csv", "A,Y\na,\nb,n\n")
    tallybn.fails("fill", path, "-o", path, status=2)
    assert path.read_text() == "A,Y\na,\nb,n\n"


def test_a_model_gives_states_that_the_file_lacks(tallybn, write):
    text = "Y,other,A\ny,,?\nn,1,\n,2,?\n"
    result = tallybn("fill", "-", "--model", write("m.bif", SMALL), input=text)
    assert result.stdout == "Y,other,A\ny,,a\nn,1,b\ny,2,a\n"
    assert "gaps stay open in the 1 column that the model does not read" in result.stderr


def test_a_row_that_the_model_rules_out_stays_open(tallybn, write):
    model = write("m.bif", SMALL.replace("0.9, 0.1", "1, 0").replace("0.3, 0.7", "1, 0"))
    result = tallybn("fill", "-", "--model", model, input="A,Y\n?,n\nb,?\n")
    assert result.stdout == "A,Y\n?,n\nb,y\n"
    assert "1 gap stays open" in result.stderr


def test_draws_follow_the_posterior_and_the_seed(tallybn, write):
    command = ["fill", write("t.csv", "A,Y\n" + "?,y\n?,?\n" * 4000), "--draw"]
    command += ["--model", write("m.bif", SMALL)]
    text = tallybn(*command).stdout
    rows = [tuple(row) for row in rows_of(text)[1:]]
    assert rows[::2].count(("a", "y")) / 4000 == pytest.approx(0.75, abs=0.025)
    shares = {pair: count / 4000 for pair, count in collections.Counter(rows[1::2]).items()}
    expected = {("a", "y"): 0.45, ("a", "n"): 0.05, ("b", "y"): 0.15, ("b", "n"): 0.35}
    assert shares == pytest.approx(expected, abs=0.025)
    assert text == tallybn(*command).stdout != tallybn(*command, "--seed=1").stdout


def test_a_binned_column_gets_its_own_numbers(tallybn, write):
    seen = [(f"{x},5", "low" if x < 51 else "high") for x in range(102)]
    lines = ["x;size"] + [";".join(row) for row in seen] + ["NA;low", "NA;high"] * 60
    data = write("t.csv", "\n".join(lines) + "\n")
    result = tallybn("fill", data)
    assert result.stdout == data.read_text()
    assert "x (over half missing), which --keep would keep" in result.stderr
    assert "gaps stay open in the 1 column that was left out" in result.stderr
    filled = tallybn("fill", data, "--keep=x", "--bins=2").stdout.splitlines()
    assert filled == lines[:103] + ["25,5;low", "76,5;high"] * 60
    drawn = tallybn("fill", data, "--keep=x", "--bins=2", "--draw").stdout.splitlines()[103::2]
    values = [line.split(";")[0] for line in drawn]
    assert set(values) <= {x for x, _ in seen}
    assert len(set(values)) > 25
    assert statistics.median(int(x.split(",")[0]) for x in values) == pytest.approx(25, abs=10)


def test_a_bin_that_the_file_lacks_gets_a_number_within_it(tallybn, write):
    rows = "".join(f"{x + 0.5},{'ab'[x >= 50]}\n" for x in range(100))
    tallybn("fit", write("t.csv", "x,Y\n" + rows), "--network=[x][Y|x]", "--bins=2", "-o", "m.json")
    low, high = rows_of(tallybn("fill", "-", "--model=m.json", input="x,Y\n,a\n,b\n").stdout)[1:]
    assert float(low[0]) < 50.5 <= float(high[0])


def test_in_time_both_neighbours_and_the_subject_count(tallybn, write):
    draw = random.Random(1)
    whole = [
        [f"s{subject}", str(t), "abc"[(subject + t) % 3], "FM"[subject % 2]]
        for subject in range(30)
        for t in range(8)
    ]
    draw.shuffle(whole)
    gappy = [
        [who, t, "" if t in "047" and int(who[1:]) % 5 == 0 else x, sex if t == "1" else ""]
        for who, t, x, sex in whole
    ]
    data = write(
        "t.csv", "".join(",".join(row) + "\n" for row in [["id", "t", "x", "sex"], *gappy])
    )
    result = tallybn("fill", data, "--time=t", "--id=id", "--keep=sex")
    assert rows_of(result.stdout)[1:] == whole


# A chain that the static `kind` makes sticky or restless.
STAY = {"still": 0.9, "wild": 0.2}
CHAIN = {
    "format": "tallybn",
    "version": 1,
    "dynamic": {"time": "t", "id": "id"},
    "nodes": [
        {"name": "kind", "states": list(STAY), "static": True},
        {
            "name": "x",
            "states": ["a", "b"],
            "parents": ["kind", "x[t-1]"],
            "rows": [
                {"given": [kind, x], "p": [p, 1 - p] if x == "a" else [1 - p, p]}
                for kind, p in STAY.items()
                for x in "ab"
            ],
        },
    ],
    "initial": {
        "nodes": [{"name": "kind", "default": [0.6, 0.4]}, {"name": "x", "default": [0.7, 0.3]}]
    },
}


def chance(kind, xs):
    steps = [STAY[kind] if x == y else 1 - STAY[kind] for x, y in itertools.pairwise(xs)]
    return (0.6 if kind == "still" else 0.4) * (0.7 if xs[0] == "a" else 0.3) * math.prod(steps)


def fill_chains(tallybn, write, subjects, *flags):
    """Subjects are a kind, shown in the last row alone, and a text of steps. "?" is a gap."""
    rows = [
        f"{x},{t},s{number},{kind if t + 1 == len(xs) else '?'}\n"
        for number, (kind, xs) in enumerate(subjects)
        for t, x in enumerate(xs)
    ]
    command = "fill", "-", "--model", write("m.json", json.dumps(CHAIN)), *flags
    filled = rows_of(tallybn(*command, input="x,t,id,kind\n" + "".join(reversed(rows))).stdout)
    for _, group in itertools.groupby(filled[:0:-1], lambda row: row[2]):
        xs, _, _, kinds = zip(*group)
        (kind,) = set(kinds)
        yield kind, "".join(xs)


def test_a_dynamic_model_gives_the_likeliest_sequences(tallybn, write):
    draw = random.Random(1)
    subjects = [
        (draw.choice([*STAY, "?"]), "".join(draw.choices("ab??", k=draw.randint(1, 8))))
        for _ in range(100)
    ]
    for (kind, xs), found in zip(subjects, fill_chains(tallybn, write, subjects), strict=True):
        texts = map("".join, itertools.product(*("ab" if x == "?" else x for x in xs)))
        options = list(itertools.product(STAY if kind == "?" else [kind], texts))
        assert found in options
        assert chance(*found) == pytest.approx(max(itertools.starmap(chance, options)))


def test_a_dynamic_model_draws_from_the_posterior_of_long_sequences_too(tallybn, write):
    *short, (kind, xs) = fill_chains(
        tallybn, write, [("?", "a?b")] * 3000 + [("?", "aaaaaaaaa" + "?" * 20000)], "--draw"
    )
    joint = {(k, f"a{x}b"): chance(k, f"a{x}b") for k in STAY for x in "ab"}
    shares = {found: count / 3000 for found, count in collections.Counter(short).items()}
    assert shares == pytest.approx({k: p / sum(joint.values()) for k, p in joint.items()}, abs=0.03)
    assert kind == "still"
    stays = statistics.mean(x == y for x, y in itertools.pairwise(xs))
    assert stays == pytest.approx(0.9, abs=0.01)


def test_a_model_whose_gaps_are_states_is_refused(tallybn, write):
    data = write("t.csv", "A,Y\na,\nb,n\na,y\n")
    tallybn("fit", data, "--network=[A][Y|A]", "--gaps=state", "-o", "m.json")
    assert "--gaps state" in tallybn("fill", data, "--model=m.json", status=1).stderr


def test_a_gap_with_a_thousand_children_is_drawn_without_underflow(tallybn, write):
    """The first half of the children favour one state by 99^600, and the second half the other."""
    names = [f"n{i}" for i in range(1201)]
    bif = "".join(f"variable {name} {{ type discrete [2] {{ a, b }}; }}\n" for name in names)
    bif += "probability (n0) { table 0.3, 0.7; }\n"
    for name in names[1:]:
        bif += f"probability ({name} | n0) {{ (a) 0.99, 0.01; (b) 0.01, 0.99; }}\n"
    rest = ",a" * 600 + ",b" * 600 + "\n"
    text = ",".join(names) + "\n" + f"a{rest}b{rest}" + rest * 400
    model = write("wide.bif", "network wide {}\n" + bif)
    filled = tallybn("fill", write("wide.csv", text), "--model", model, "--draw").stdout
    assert 90 < sum(line[0] == "a" for line in filled.splitlines()[3:]) < 150
