import csv
import gzip
import io
import random
from collections import Counter

import pytest

TABLE = "A,B,Y\na,u,x\na,u,x\na,u,y\na,v,y\na,v,z\nb,u,z\nb,u,z\nb,u,x\n"
Y_BY_A = "Y\tA\tcount\nx\ta\t2\nx\tb\t1\ny\ta\t2\nz\ta\t1\nz\tb\t2\n"


def test_prints_occupied_cells_in_the_order_of_the_named_columns(tallybn, write):
    result = tallybn("count", write("t.csv", TABLE), "Y", "A")
    assert (result.stdout, result.stderr) == (Y_BY_A, "")


def test_reads_gzip_from_standard_input(tallybn):
    assert tallybn("count", "-", "Y", "A", input=gzip.compress(TABLE.encode())).stdout == Y_BY_A


@pytest.mark.parametrize("shape", ["cpu", "gpu"])
def test_agrees_with_a_counter(tallybn, write, shape):
    draw = random.Random(1).randrange
    rows = [(f"a{draw(3)}", f"b{draw(300)}", f"c{draw(7)}") for _ in range(2000)]
    table = write("t.csv", "A,B,C\n" + "".join(",".join(row) + "\n" for row in rows))
    report = tallybn.json("count", table, "C", "B", "--kernel-shape", shape)
    assert (report["columns"], report["rows"]) == (["C", "B"], 2000)
    cells = {tuple(cell["states"]): cell["count"] for cell in report["cells"]}
    assert cells == Counter((c, b) for _, b, c in rows)


def test_only_gaps_in_the_named_columns_cost_rows(tallybn, write):
    table = write("t.csv", "A,B\na,u\na,NA\nb,u\nNA,v\n")
    result = tallybn("count", table, "A")
    assert result.stdout == "A\tcount\na\t2\nb\t1\n"
    assert "missing" in result.stderr
    assert tallybn.json("count", table, "A", "B")["rows"] == 2


def test_its_csv_reads_back_as_the_same_table(tallybn, write, tmp_path):
    table = write("t.csv", 'count,"a,b"\n=1+1,"x""y"\n=1+1,"x""y"\nplain,z\n')
    tallybn("count", table, "count", "a,b", "-o", "cells.csv")
    assert list(csv.reader(io.StringIO((tmp_path / "cells.csv").read_text()))) == [
        ["count", "a,b", "count_"],
        ["'=1+1", 'x"y', "2"],
        ["plain", "z", "1"],
    ]
    again = tallybn.json("count", "cells.csv", "count", "a,b", "--counts", "count_")
    assert again["cells"] == [
        {"states": ["=1+1", 'x"y'], "count": 2},
        {"states": ["plain", "z"], "count": 1},
    ]


def test_bad_input_is_named(tallybn, write):
    table = write("t.csv", TABLE)
    assert "Nope" in tallybn.fails("count", table, "A", "Nope")
    assert "named twice" in tallybn.fails("count", table, "A", "A", status=2)
    assert "absent.csv" in tallybn.fails("count", "absent.csv", "A")
    assert "line 10" in tallybn.fails("count", write("long.csv", TABLE + "a,u,x,y\n"), "A")
