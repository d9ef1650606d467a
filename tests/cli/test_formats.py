"""Reading and writing models: tallybn convert."""

import gzip
import json
import os
import random
import re

import pytest
from networks import AWKWARD, SMALL, dense_tables, load, node_of, random_model

SMALL_TABLES = [[0.5, 0.5], [0.9, 0.1, 0.3, 0.7]]


def test_every_version_of_the_format_loads_whole(tallybn, root):
    paths = sorted((root / "tests/cli/models").glob("version-*.json"))
    assert paths
    for path in paths:
        assert load(tallybn, path) == json.loads(path.read_text())


def test_the_documented_example_loads(tallybn, root, write):
    text = re.search("```json(.*?)```", (root / "docs/formats.md").read_text(), re.DOTALL)[1]
    answer = tallybn.json("predict", write("m.json", text), "--target", "cured")
    assert answer["posterior"] == pytest.approx([0.65, 0.35])


def test_json_keeps_every_name_and_bit(tallybn, write):
    model = random_model(AWKWARD)
    text = tallybn("convert", write("m.json", json.dumps(model)), "-").stdout
    assert tallybn("convert", "-", "-", input=text).stdout == text
    assert dense_tables(json.loads(text)) == dense_tables(model)
    assert {node["name"]: node["states"] for node in json.loads(text)["nodes"]} == AWKWARD


@pytest.mark.parametrize("name", ["m.bif", "m.xmlbif", "m.bif.gz"])
@pytest.mark.parametrize("seed", range(3))
def test_dense_formats_keep_every_probability(tallybn, write, name, seed):
    states = {name: labels for name, labels in AWKWARD.items() if len(labels) > 1}
    model = random_model(states, seed, 3)
    tallybn("convert", write("m.json", json.dumps(model)), name)
    assert dense_tables(load(tallybn, name)) == dense_tables(model)


def test_bif_respells_only_what_it_must(tallybn, write):
    result = tallybn("convert", write("m.json", json.dumps(random_model(AWKWARD))), "m.bif")
    assert "respelled" in result.stderr
    states = {node["name"]: node["states"] for node in load(tallybn, "m.bif")["nodes"]}
    assert states["dose_mg"] == ["1", "x2_5", "minus_1", "x007"]
    assert states["dose_mg_1"] == ["x0_5", "tr_s_haut", "NA"]
    assert states["constant"] == ["always", "never"]


def test_gz_is_really_compressed(tallybn, write, tmp_path):
    tallybn("convert", write("m.bif", SMALL), "m.txt.gz")
    assert gzip.decompress((tmp_path / "m.txt.gz").read_bytes()) == b"[A][Y|A]\n"


ROWS = "(a) 0.9, 0.1;\n  (b) 0.3, 0.7;"


@pytest.mark.parametrize(
    "changes",
    [
        {ROWS: "(b) 0.3, 0.7;\n(a) 0.9, 0.1;"},
        {ROWS: "default 0.3 0.7; (a) .9 1e-1"},
        {ROWS: "table 0.9 0.3 0.1 0.7;", "Y | A": '"Y" "A"', "a, b": '"a" "b"'},
        {"\n": "\r\n", "network": "\ufeff/* a\ncomment */ network"},
        {"\n": " "},
        {"\n": " // note\n"},
        {"small {": 'small { property url = http://example.org/a; property "x; }" ;'},
        {"  type": "  property fast = A{a|b};\n  type"},
        {"A": "M. Work (x)", "a, b": "very low, (1_5]", "(a)": "(very low)", "(b)": "((1_5])"},
    ],
)
def test_bif_as_others_write_it(tallybn, write, changes):
    text = SMALL
    for old, new in changes.items():
        text = text.replace(old, new)
    assert dense_tables(load(tallybn, write("m", text))) == SMALL_TABLES


def test_a_rounded_row_is_renormalised(tallybn, write):
    text = "variable D { type discrete [7] {1,2,3,4,5,6,7}; } probability (D) { table "
    (table,) = dense_tables(load(tallybn, write("m.bif", text + "0.142857 " * 7 + "; }")))
    assert table == pytest.approx([1 / 7] * 7, abs=1e-15)
    rough = write("m.bif", SMALL.replace("0.3, 0.7", "0.3, 0.695"))
    assert "line 14" in tallybn("convert", rough, "-").stderr


@pytest.mark.parametrize(
    ("old", "new", "words"),
    [
        ("0.3, 0.7", "0.5, 0.2", 'line 14: a row of probabilities of "Y" sums to 0.7'),
        ("0.3, 0.7", "-0.3, 1.3", "line 14: .* negative"),
        ("0.3, 0.7", "0.3, nan", 'line 14: .* found "nan"'),
        ("0.3, 0.7", "0,3, 0,7", "line 14: .* needs 2 probabilities here, not 4"),
        ("(b)", "(c)", 'line 14: .* no state "c"'),
        ("(b)", "(a)", "line 14: .* given twice"),
        ("(b)", "(a, b)", "line 14: .* names 2 states"),
        ("(b) 0.3, 0.7;", "", "line 12: .* 1 of its 2 rows"),
        ("0.9, 0.1;", "0.9, 0.1", "line 14: "),
        ("Y | A", "Y | B", 'line 12: no variable is named "B"'),
        ("Y | A", "A | Y", "line 12: .* second table"),
        ("( A )", "( A | Y )", "line 12: .* cycle"),
        ("variable Y", "variable A", "line 6: a second variable"),
        ("y, n", "y, y", 'line 6: .* "y" twice'),
        ("y, n", "y, n, m", "line 7: 2 states are declared, and 3"),
        ("probability ( A ) {\n  table 0.5, 0.5;\n}", "", 'line 3: "A" has no table'),
        ("0.7;\n}\n", "0.7;", "line 14: .* the file ends"),
    ],
)
def test_a_fault_in_bif_is_named_with_its_line(tallybn, write, old, new, words):
    assert re.search(words, tallybn.fails("convert", write("m.bif", SMALL.replace(old, new)), "-"))


OLD_XML = """<?XML VERSION="1.0"?>
<BIF><NETWORK><NAME>old</NAME>
<VARIABLE><NAME>A</NAME><TYPE>discrete</TYPE><VALUE>a</VALUE><VALUE>b</VALUE></VARIABLE>
<VARIABLE><NAME> Y </NAME><VALUE>y</VALUE><VALUE>n</VALUE></VARIABLE>
<PROBABILITY><FOR>A</FOR><DEFAULT><TABLE>.5 .5</TABLE></DEFAULT></PROBABILITY>
<PROBABILITY><GIVEN>A</GIVEN><FOR>Y</FOR><TABLE>
0.9 0.3 0.1 0.7</TABLE></PROBABILITY>
</NETWORK></BIF>"""


def test_old_xmlbif_is_transposed(tallybn, write):
    assert dense_tables(load(tallybn, write("m.xml", OLD_XML))) == SMALL_TABLES


@pytest.mark.parametrize(
    ("text", "words"),
    [
        (OLD_XML.replace("0.1", "0.5"), "line 7: a row"),
        (OLD_XML.replace("</NETWORK>", ""), "line 8: bad XML"),
        (OLD_XML.replace("<VARIABLE>", '<VARIABLE TYPE="utility">'), "line 3: a utility node"),
        ("<html></html>", "no variables"),
        ('{"format": "tallybn", "version": 2, "nodes": []}', "use a newer tallybn"),
        ('{"format": "tallybn", "version": 1, "nodes": [{"name": "A", "states": [1]}]}', "strings"),
        ('\n{"nodes":\n[', "line 3: bad JSON"),
        ('{"nodes": []}', "not a model"),
        ("[A][B|A", "node 2 is not of the form"),
        ("[A|B][B|A]", "cycle"),
        ("from,to\nA,B\nB\n", "line 3: expected the two ends"),
        ('A,B\nB,"C\nC,D\n', "line 2: a quote is not closed"),
        ("A,B\n,C\n", "line 2: an end of the arc is empty"),
        ("a,b,c\n1,2,3\n", "line 1: expected the two ends"),
        (b"from,to\nA,tr\xe8s\n", "line 2: the text is not UTF-8"),
        (" \n", "empty"),
    ],
)
def test_faults_in_other_formats(tallybn, write, text, words):
    assert words in tallybn.fails("convert", write("m", text), "-")


@pytest.mark.parametrize(
    "doctype",
    [
        '[<!ENTITY e SYSTEM "other.txt">]',
        '[<!ENTITY % p SYSTEM "other.txt"> %p;]',
        'SYSTEM "other.txt"',
        '[<!ENTITY x0 "a">'
        + "".join(f'<!ENTITY x{i + 1} "{f"&x{i};" * 10}">' for i in range(12))
        + '<!ENTITY e "&x12;">]',
    ],
)
def test_xml_entities_open_no_file_and_do_not_expand(tallybn, write, tmp_path, doctype):
    os.mkfifo(tmp_path / "other.txt")  # to open it would be to hang
    text = f"<!DOCTYPE BIF {doctype}>" + OLD_XML.partition("\n")[2].replace(">b<", ">b&e;<")
    assert re.search("line .: the XML entity", tallybn.fails("convert", write("m.xml", text), "-"))


@pytest.mark.parametrize(
    "text",
    [
        "from,to\nA,B c\nB c,D\n",
        "A\tB c\r\n\r\nB c\tD",
        'A "B c"\n"B c"   D \n',
        "A -> B c\nB c->D\n",
        '"","from","to","strength"\n"1","A","B c",0.9\n"2","B c","D",1\n',
        "\ufeffsep=;\nMy arcs;\nChild;Parent;\nB c;A;\nD;B c;\n;;\n",
        "Made by,me\n\nfrom,to\nA,B c\nB c,D\n",
        "[A][B c|A][D|B c]\n",
        '[1] "[A][B c|A][D|B c]"\n',
    ],
)
def test_graphs_as_people_type_them(tallybn, write, text):
    assert tallybn.json("convert", write("g", text), "-")["arcs"] == [["A", "B c"], ["B c", "D"]]


def test_a_list_of_arcs_reads_back(tallybn, write, tmp_path):
    written = tallybn.json("convert", write("m.json", json.dumps(random_model(AWKWARD))), "g.csv")
    assert "\n=" not in (tmp_path / "g.csv").read_text()
    assert sorted(tallybn.json("convert", "g.csv", "-")["arcs"]) == sorted(written["arcs"])
    assert "no probabilities" in tallybn.fails("convert", "g.csv", "g.bif")
    assert "cannot hold" in tallybn.fails("convert", "g.csv", "g.txt")


@pytest.mark.parametrize("extension", ["json", "bif", "xmlbif", "csv", "txt"])
def test_a_damaged_file_is_read_or_refused(tallybn, write, tmp_path, extension):
    tallybn("convert", write("small.bif", SMALL), f"m.{extension}")
    text = (tmp_path / f"m.{extension}").read_bytes()
    draw = random.Random(1)
    for _ in range(25):
        start = draw.randrange(len(text))
        patch = draw.choice([b"", b'"', b"(", b"}", b"<", b",", b"\n", b"\0", text[start:][:9] * 2])
        damaged = text[:start] + patch + text[start + draw.choice([0, 1, 5, 1000]) :]
        with tallybn.start("convert", write(f"d.{extension}", damaged), "-") as process:
            result, message = process.communicate()
        assert json.loads(result)["format"] if process.returncode == 0 else b"d." in message
        assert process.returncode in (0, 1)


def test_a_refused_export_leaves_the_old_file(tallybn, write, tmp_path):
    model = random_model({f"n{i}": ["0", "1"] for i in range(41)}, most_parents=0)
    model["nodes"][40] |= {"parents": [f"n{i}" for i in range(40)], "rows": []}
    source, old = write("m.json", json.dumps(model)), write("m.bif", "old")
    assert '2.2e+12 of them for "n40"' in tallybn.fails("convert", source, old)
    assert old.read_text() == "old"
    assert sorted(tmp_path.iterdir()) == [old, source]
    assert "which format" in tallybn.fails("convert", source, "m.net", status=2)
    assert "No space" in tallybn.fails("convert", source, "/dev/full")


def test_the_public_networks_load(tallybn, shared):
    folder = shared / "data/networks"
    for path in [*folder.glob("*.gz"), *(folder / "dialects").iterdir()]:
        if path.name == "dxp_carpo.bif":
            assert 'line 495: "N117" has no table' in tallybn.fails("convert", path, "-")
            continue
        text = gzip.decompress(path.read_bytes()) if path.suffix == ".gz" else path.read_bytes()
        declared = len(re.findall(rb"^variable|<VARIABLE", text, re.MULTILINE))
        assert len(tallybn.json("convert", path, "-")["nodes"]) == declared
    # P(dyspnoea) is 0.436 in Lauritzen and Spiegelhalter's network.
    old = folder / "dialects/javabayes_asia_1998.xml"
    answer = tallybn.json("predict", old, "--target", "Dyspnea")
    assert answer["posterior"][0] == pytest.approx(0.436, abs=5e-4)
    dog = node_of(load(tallybn, folder / "dialects/javabayes_dog-problem.bif"), "dog_out")
    assert [row["p"][0] for row in dog["rows"]] == [0.99, 0.97, 0.9, 0.3]
