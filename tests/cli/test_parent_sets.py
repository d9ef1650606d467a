"""tallybn parent-sets: the file that it writes. tests/search checks the sets themselves."""

import gzip

import pytest

COPIES = "X,Y,W\n" + "".join(f"{i % 2},{i % 2},{i // 2 % 2}\n" for i in range(8))


def read_jkl(text):
    """Returns {(child, parents): score}, and checks the counts and the order."""
    lines = (line.split() for line in text.splitlines())
    scores = {}
    for _ in range(int(next(lines)[0])):
        child, count = next(lines)
        sets = [next(lines) for _ in range(int(count))]
        assert sets == sorted(sets, key=lambda words: -float(words[0]))
        assert all(int(words[1]) == len(words) - 2 for words in sets)
        scores |= {(child, *sorted(words[2:])): float(words[0]) for words in sets}
    assert next(lines, None) is None
    return scores


def test_the_file_holds_the_sets_that_beat_their_subsets(tallybn, tmp_path):
    result = tallybn.json("parent-sets", "-", "-o", "sets.jkl", input=COPIES)
    assert (result["sets"], result["rows"]) == (5, 8)
    # ln 8 for two parameters, and 8 ln 2 + ln(8) / 2.
    assert (tmp_path / "sets.jkl").read_text() == (
        "3\nX 2\n-2.07944154 1 Y\n-6.58489822 0\nY 2\n-2.07944154 1 X\n-6.58489822 0\n"
        "W 1\n-6.58489822 0\n"
    )


def test_knowledge_comes_before_pruning(tallybn):
    flags = ["--require", "W->X", "--forbid", "X->Y", "--arc-penalty", 1]
    scores = read_jkl(tallybn("parent-sets", "-", *flags, input=COPIES).stdout)
    assert set(scores) == {("X", "W"), ("X", "W", "Y"), ("Y",), ("W",)}
    assert scores["X", "W", "Y"] == pytest.approx(-4.15888308 - 2)


def test_a_uniform_prior_network_gives_bdeu(tallybn, write):
    tallybn("fit", write("table.csv", COPIES), "--network", "[X][Y][W]", "-o", "uniform.json")
    bde = tallybn("parent-sets", "table.csv", "--score", "bd", "--prior-network", "uniform.json")
    bdeu = tallybn("parent-sets", "table.csv", "--score", "bdeu")
    assert read_jkl(bde.stdout) == pytest.approx(read_jkl(bdeu.stdout))


def test_names_with_spaces_need_numbers(tallybn, write, tmp_path):
    table = write("table.csv", COPIES.replace("Y", "dose (mg)"))
    old = write("sets.jkl", "old")
    assert "'dose (mg)'" in tallybn.fails("parent-sets", table, "-o", old)
    assert old.read_text() == "old"
    text = tallybn("parent-sets", table, "--numbers", "map.csv").stdout
    assert set(read_jkl(text)) == {("0",), ("0", "1"), ("1",), ("1", "0"), ("2",)}
    assert (tmp_path / "map.csv").read_text() == "number,name\n0,X\n1,dose (mg)\n2,W\n"


def test_too_many_sets_are_refused_with_a_limit_that_would_do(tallybn):
    text = "".join(",".join(f"{row}{i}" for i in range(100)) + "\n" for row in "vabab")
    assert "at most 4 parents" in tallybn.fails("parent-sets", "-", "--score", "k2", input=text)


def test_parent_sets_match_those_of_gobnilp(tallybn, shared):
    folder = shared / "data/tables/gobnilp/original"
    flags = ["--max-parents", 3, "--score", "bdeu", "--no-prune"]
    ours = read_jkl(tallybn("parent-sets", folder / "asia_10000.dat.gz", *flags).stdout)
    theirs = read_jkl(gzip.decompress((folder / "asia_10000.dat.3.jkl.gz").read_bytes()).decode())
    assert len(theirs) == 8 * 64
    assert ours == pytest.approx(theirs, abs=1e-5)
