"""The table flags, and real files."""

import csv
import gzip
import io
from collections import Counter

import pytest


def cells(tallybn, *arguments, **options):
    """The result of `count`, as a dictionary from states to counts."""
    result = tallybn.json("count", *arguments, **options)
    return {tuple(cell["states"]): cell["count"] for cell in result["cells"]}


def test_gzip_on_standard_input(tallybn):
    data = gzip.compress(b"a;b\r\n1,5;x\r\n1,50;x\r\n2;y")
    assert cells(tallybn, "-", "a", "b", input=data) == {("1.5", "x"): 2, ("2", "y"): 1}


@pytest.mark.parametrize(
    ("content", "cause", "flags", "expected"),
    [
        (b"V1\n\xe9\n", "line 2: the text is not UTF-8", ["--encoding", "latin1"], {"é": 1}),
        ("V1\né\n".encode("utf-16"), "UTF-16", ["--encoding", "UTF-16"], {"é": 1}),
        ("V1\nכן".encode("cp1255"), "not UTF-8", ["--encoding", "windows-1255"], {"כן": 1}),
        ("V1\nYes\nyes\nyes\n", '"yes" beside "Yes"', ["--spelling", "fold"], {"yes": 3}),
        ("V1\nAa\naa\n", '"aa" beside "Aa"', ["--spelling", "keep"], {"Aa": 1, "aa": 1}),
        ("1,0\n1,1\n", "line 1: this looks like data", ["--header", "0"], {"1": 2}),
        ("V1,n\nx,1\nTotal,1\n", "line 3: this looks like", ["--footer", "1"], {"x": 1}),
        ("V1, b\nV1,n,m\nx,1,1\n", "line 2: the row has 3", ["--skip", "1"], {"x": 1}),
        ("V1\n1\n#N/A\n", "line 3 (row 2)", ["--na", "#N/A"], {"1": 1}),
    ],
)
def test_a_refusal_names_the_flag_that_settles_it(tallybn, write, content, cause, flags, expected):
    path = write("t.csv", content)
    message = tallybn.fails("count", path, "V1")
    assert cause in message
    assert flags[0] in message
    assert cells(tallybn, path, "V1", *flags) == {(k,): n for k, n in expected.items()}


def test_bins_and_cut_points(tallybn, write):
    path = write("t.csv", "x:y\n" + "".join(f"{x}:k\n" for x in (0, 1, 2, 3, 4, 20)))

    def bins(*flags):
        return [(k[0], n) for k, n in cells(tallybn, path, "x", "--separator", ":", *flags).items()]

    assert bins("--bin", "x", "--bins", 2) == [("(-inf,2]", 3), ("(2,inf)", 3)]
    widths = bins("--bin", "x", "--bins", 2, "--binning", "widths")
    assert widths == [("(-inf,10]", 5), ("(10,inf)", 1)]
    assert bins("--cuts", "x=0.5,4") == [("(-inf,0.5]", 1), ("(0.5,4]", 4), ("(4,inf)", 1)]


def test_declared_states_keep_their_order_and_may_hold_commas(tallybn, write):
    path = write("t.csv", 'a=b\n"x,y"\nz\n"x,y"\n')
    result = cells(tallybn, path, "a=b", "--states", '"a=b"=z, w,"x,y"')
    assert list(result.items()) == [(("z",), 1), (("x,y",), 2)]


def test_declared_states_count_in_the_score(tallybn, write, shared):
    arguments = ("score", shared / "cases/tiny.csv", "--families", write("f", "Y\tA\tB\n"))
    for score, expected in {"bdeu": -14.646691, "k2": -11.184421, "bic": -17.682029}.items():
        result = tallybn.json(*arguments, "--states", "Y=x,y,z,w", "--score", score)
        assert result["sum"] == pytest.approx(expected, abs=1e-6)


def test_counts_score_as_repeated_rows(tallybn, write):
    rows = [(f"{x / 7:.2f},{'ab'[x % 2]}", 1 + x * x % 11) for x in range(30)]
    counted = write("c.csv", "x,y,n\n" + "".join(f"{row},{n}\n" for row, n in rows))
    repeated = write("r.csv", "x,y\n" + "".join(f"{row}\n" * n for row, n in rows))
    expected = tallybn.json("score", repeated, "--all", 1)["scores"]
    assert tallybn.json("score", counted, "--all", 1, "--counts", "n")["scores"] == expected


@pytest.mark.parametrize(
    ("flags", "words"),
    [
        (["--states", "a"], "--states takes COLUMN=X,Y"),
        (["--cuts", "a=1,x"], "takes a number, not 'x'"),
        (["--cuts", "a=2,1"], "increase"),
        (["--separator", "::"], "one character"),
        (["--decimal", ";"], "a point or a comma"),
        (["--bins", 1], "from 2 to 1000"),
        (["--counts", "a", "--weights", "a"], "not both"),
        (["--encoding", "runes"], "no encoding"),
    ],
)
def test_bad_flags_are_bad_usage(tallybn, write, flags, words):
    assert words in tallybn.fails("count", write("t.csv", "a\n1\n"), "a", *flags, status=2)


def test_learn_leaves_columns_out_unless_they_are_kept(tallybn, write):
    rows = "".join(f"{i},name {i},{i % 2},{i % 3}\n" for i in range(40))
    path = write("t.csv", "row,name,a,b\n" + rows)
    notice = "left out row (a row number), name (different in every row), which --keep"
    assert notice in tallybn("learn", path).stderr
    assert tallybn.json("learn", path, "--keep", "name", "--drop", "b")["nodes"] == ["name", "a"]


@pytest.mark.parametrize(
    ("name", "columns", "encoding", "separator"),
    [
        ("messy/2020_races.csv", ["state", "Cook rating"], "utf-8", ","),
        ("messy/bank-additional.csv", ["age", "job", "conversion"], "utf-8", ";"),
        ("messy/mass_survey.csv", ["Exer", "Pulse"], "utf-8", ","),
        ("messy/ogm.csv", ["Concerné", "Age", "CSP"], "latin1", ";"),
        ("messy/penguins_raw.csv", ["Stage", "Sex", "Comments"], "utf-8", ","),
        ("tables/uci/adult.test.csv.gz", ["workclass", "age", "income"], "utf-8", ","),
        ("tables/uci/house-votes-84.csv.gz", ["Class", "V16"], "utf-8", ","),
        ("tables/uci/mushroom.csv.gz", ["bruises?", "stalk-root"], "utf-8", ","),
    ],
)
def test_real_files_count_as_python_reads_them(tallybn, shared, name, columns, encoding, separator):
    path = shared / "data" / name
    data = gzip.decompress(path.read_bytes()) if path.suffix == ".gz" else path.read_bytes()
    reader = csv.DictReader(io.StringIO(data.decode(encoding), newline=""), delimiter=separator)
    rows = (tuple(row[column].strip() for column in columns) for row in reader)
    expected = Counter(row for row in rows if not {"", "NA", "?"} & set(row))
    flags = [] if encoding == "utf-8" else ["--encoding", encoding]
    assert cells(tallybn, path, *columns, *flags) == expected


def test_a_survey_export_with_two_rows_of_names(tallybn, shared):
    arguments = (shared / "data/messy/StarWars.csv", "Gender / Response")
    assert "--encoding windows-1252" in tallybn.fails("count", *arguments)
    arguments += ("--encoding", "windows-1252")
    assert "--header 2" in tallybn.fails("count", *arguments)
    assert cells(tallybn, *arguments, "--header", 2) == {("Female",): 549, ("Male",): 497}


def test_survey_weights_total_the_effective_size(tallybn, shared):
    path = shared / "data/tables/uci/adult.train.csv.gz"
    with gzip.open(path, "rt") as file:
        weights = [int(row["fnlwgt"]) for row in csv.DictReader(file)]
    total = sum(cells(tallybn, path, "sex", "--weights", "fnlwgt").values())
    assert total == pytest.approx(sum(weights) ** 2 / sum(w * w for w in weights), rel=1e-9)


def test_a_gobnilp_file_counts_as_its_csv_twin(tallybn, shared):
    folder = shared / "data/tables/gobnilp"
    dat = cells(tallybn, folder / "original/asia_10000.dat.gz", "One", "Eight")
    assert dat == cells(tallybn, folder / "asia_10000.csv.gz", "One", "Eight")


def test_a_dat_file_may_not_break_its_state_counts(tallybn, write):
    path = write("t.dat", "A B\n2 2\n0 1\n1 1\n1 2\n")
    assert 'line 5 (row 3): "2" is not a state of column "B"' in tallybn.fails("count", path, "B")


ANSWERS = "Yes,F\nNo,M\nNo,F\n" * 20


@pytest.mark.parametrize(
    ("above", "below", "line", "flag"),
    [
        ("Response,Response\n", "", 2, "--header 2"),
        ('Do you smoke?,Sex\n"{""Id"":1}","{""Id"":2}"\n', "", 2, "--header 3"),
        ("", "Source: our survey,\n", 62, "--footer 1"),
        ("", ",\nSource: our survey,\n\nAsked in May,\n", 63, "--footer 2"),
        ("", "Total,60\nMean:,1.5\nAsked in May,\n", 62, "--footer 3"),
    ],
)
def test_rows_as_wide_as_the_data_that_are_none(tallybn, write, above, below, line, flag):
    path = write("t.csv", "Q1,Q2\n" + above + ANSWERS + below)
    message = tallybn.fails("learn", path)
    assert f"line {line}: this looks like" in message
    assert f"give {flag} " in message
    assert tallybn.json("score", path, "--all=0", *flag.split())["rows"] == 60


@pytest.mark.parametrize(
    ("above", "below"), [("Maybe,F\n", ""), ("7,8\n", ""), ("Not sure,M\n", "Not sure,\n")]
)
def test_a_rare_answer_at_either_end_is_data(tallybn, above, below):
    assert (
        tallybn.json("count", "-", "Q1", "Q2", input="Q1,Q2\n" + above + ANSWERS + below)["rows"]
        == 61
    )


def test_points_that_group_thousands_between_tabs(tallybn, write):
    pay = ["250", "25.100", *(f"{n}.125" for n in range(1, 12))]
    path = write("t.tsv", "pay\tteam\n" + "".join(f"{value}\ta\n" for value in pay))
    assert "--decimal" in tallybn.fails("count", path, "pay")
    assert cells(tallybn, path, "pay", "--decimal", ",")["25100",] == 1


@pytest.mark.parametrize(
    "rows",
    ["very high,\n", "low,\nvery high,\n", "Good,F\nAverage,M\n", ANSWERS + "Total,F\nTotal,M\n"],
)
def test_answers_that_only_resemble_a_footer(tallybn, rows):
    assert tallybn.json("count", "-", "Q1", input="Q1,Q2\n" + rows)["rows"] == rows.count("\n")
