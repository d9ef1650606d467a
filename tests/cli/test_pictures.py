"""DOT, SVG, and the HTML page in headless Chromium."""

import html
import itertools
import json
import re
import shutil
import subprocess
from xml.etree import ElementTree

import numpy as np
import pytest
from answer_logs import practise, save
from networks import AWKWARD, SMALL, joint, random_model

SVG = "{http://www.w3.org/2000/svg}"
NAMES = [*AWKWARD, "&foo;", "%d", "\\N", "\x01", "<!--data-->", "<img src=x onerror=alert(1)>"]

# Runs in the page, after its own script.
PROBE = """<script>
const click = i => byId(`node-${i}`).dispatchEvent(new MouseEvent("click", {bubbles: true}));
const panel = () => byId("panel").innerText;
const box = i => byId(`node-${i}`).getBoundingClientRect();
const result = JSON.stringify((() => { SCRIPT })());
document.body.replaceChildren(make("pre", result));
</script>"""


@pytest.fixture
def browse(tmp_path):
    """browse(page, script) gives what the script returns."""
    if not shutil.which("chromium"):
        pytest.skip("chromium is not installed")

    def run(name, script):
        page = tmp_path / name
        page.write_text(page.read_text() + PROBE.replace("SCRIPT", script))
        flags = ["--headless", "--no-sandbox", "--disable-gpu", "--disable-background-networking"]
        flags += [f"--user-data-dir={tmp_path}/profile", "--window-size=1400,900", "--dump-dom"]
        command = ["chromium", *flags, "--enable-logging=stderr", page.as_uri()]
        result = subprocess.run(command, capture_output=True, text=True, timeout=120)
        assert "CONSOLE" not in result.stderr
        return json.loads(html.unescape(re.search("<pre>(.*)</pre>", result.stdout, re.DOTALL)[1]))

    return run


@pytest.fixture
def awkward(write):
    states = dict.fromkeys(NAMES, AWKWARD["<b>"])
    return write("m.json", json.dumps(random_model(states, most_parents=1)))


def test_names_stay_text_in_svg(tallybn, awkward):
    picture = ElementTree.fromstring(tallybn("convert", awkward, "-", "--format=svg").stdout)
    labels = {
        group.get("id"): " ".join(text.text for text in group.iter(f"{SVG}text"))
        for group in picture.iter(f"{SVG}g")
        if group.get("class") == "node"
    }
    shown = [name.replace("\n", " ").replace("\x01", "␁") for name in NAMES]
    assert labels == {f"node-{i}": name for i, name in enumerate(shown)}


def test_graphviz_takes_long_names_and_those_that_xml_forbids(tallybn, write):
    long = "é" * 20000
    arcs = write("arcs.csv", f"from,to\n{long},a\ufffe\n{long},a\uffff\n")
    picture = ElementTree.fromstring(tallybn("convert", arcs, "-", "--format=svg").stdout)
    nodes = [group for group in picture.iter(f"{SVG}g") if group.get("class") == "node"]
    assert {node.find(f"{SVG}title").text for node in nodes} == {long, "aU+FFFE", "aU+FFFF"}


def test_dot_shows_gains_and_reversible_arcs(tallybn, write):
    table = "A,B,C,D,E\n" + "".join(
        f"{a},{a},{c},{d},{c & d}\n" for a, c, d in [(0, 0, 0), (1, 0, 1), (0, 1, 0), (1, 1, 1)] * 9
    )
    text = tallybn(
        "fit", write("t.csv", table), "--network=[A][B|A][C][D][E|C:D]", "--format=dot"
    ).stdout
    assert re.search(r'"A" -> "B" .*penwidth=4, style=dashed', text)
    assert re.search(r'"C" -> "E" .*penwidth=2[.\d]*\]', text)


def test_without_graphviz_the_message_says_what_to_install(tallybn, write, tmp_path):
    model = write("m.bif", SMALL)
    assert "package graphviz" in tallybn.fails("convert", model, "m.html", env={"PATH": tmp_path})
    assert list(tmp_path.iterdir()) == [model]
    assert "cannot be read back" in tallybn.fails("convert", write("m.dot", "digraph {}"), "-")


def test_names_stay_text_in_the_page(tallybn, awkward, browse):
    tallybn("convert", awkward, "m.html")
    script = """return nodes.map((_, i) => (click(i), [
        document.querySelector("h2").textContent, panel(),
        document.querySelectorAll("img, b").length]))"""
    for name, (title, text, elements) in zip(NAMES, browse("m.html", script), strict=True):
        assert (title, elements) == (name, 0)
        assert AWKWARD["<b>"][2] in text


def test_the_page_of_a_fitted_model(tallybn, write, browse, tmp_path):
    rows = [f"r{i},{i / 7:.2f},{'?' if i == 0 else 'ab'[i > 40]}\n" for i in range(100)]
    data = write("my data.csv", "name,x,y\n" + "".join(rows))
    for name in ("m.html", "m.json"):
        tallybn("fit", data, "--network", write("arcs.csv", "x,y"), "-o", name)
    assert not re.search(r"src=|href=|url\(|@import|fetch", (tmp_path / "m.html").read_text())
    script = "return [document.title, panel(), (click(1), panel())]"
    title, overview, details = browse("m.html", script)
    assert title == "Bayesian network of my data.csv"
    assert all(words in overview for words in ("y: 1 missing", "name: left out", "x: 4 bins"))
    model = json.loads((tmp_path / "m.json").read_text())
    marginal = sum(p for cells, p in joint(model) if cells["y"] == "a")
    assert re.search(rf"\na\s+{100 * marginal:.1f}%", details)
    for row in model["nodes"][1]["rows"]:
        assert f"{row['given'][0]} {100 * row['p'][0]:.1f}%" in " ".join(details.split())


def test_the_page_shows_strengths(tallybn, write, browse):
    data = write("t.csv", "A,B\n" + "0,0\n1,1\n" * 8 + "0,1\n1,0\n" * 2)
    pair = tallybn.json("learn", data, "--bootstrap=40", "-o", "m.html")["strengths"][0]
    assert 0.5 < pair["strength"] < 1
    shown = f"{100 * pair['strength']:.1f}% (50.0%)"
    overview, details = browse("m.html", "return [panel(), (click(1), panel())]")
    assert shown in overview
    assert shown in details


@pytest.mark.parametrize("count", [8, 200])
def test_the_page_stays_readable(tallybn, write, browse, count):
    """No node covers another, all are in sight at first, and a search makes one legible."""
    model = random_model({f"variable {i}": ["a", "b"] for i in range(count)})
    tallybn("convert", write("m.json", json.dumps(model)), "m.html")
    script = """const boxes = nodes.map((_, i) => box(i)), frame = svg.getBoundingClientRect();
        const meet = (a, b) =>
            a.left < b.right && b.left < a.right && a.top < b.bottom && b.top < a.bottom;
        const result = [boxes.filter(a => boxes.some(b => a !== b && meet(a, b))).length,
                        boxes.filter(a => meet(a, frame)).length];
        byId("find").value = "Variable 7";
        byId("find").dispatchEvent(new Event("change"));
        return [...result, meet(box(7), frame), box(7).height, panel()]"""
    covered, in_sight, found, height, text = browse("m.html", script)
    assert (covered, in_sight, found) == (0, count, True)
    assert height >= 20
    assert "variable 7" in text


def test_the_page_of_a_dynamic_model(tallybn, root, browse):
    tallybn("convert", root / "tests/cli/models/version-1-dynamic.json", "m.html")
    script = """return [0, 2, 4].map(i => { click(i); return [panel(), box(i).x]; });"""
    (soil, _), (mud, now), (rain, before) = browse("m.html", script)
    assert "first step" in soil.lower()
    assert "given the parents" not in soil.lower()
    assert re.search(r"clay\s+wet\s+wet\s+10.0%\s+20.0%\s+70.0%", mud)
    assert re.search(r"wet\s+20.0%\s+40.0%\s+40.0%", mud)
    assert "rain (mm)[t-2]" in rain
    assert "An earlier value of rain (mm)" in rain
    assert before < now


def read_plot(plot):
    """Turns a plot's pixels back into values, by the labels of its ticks."""
    ticks = {"middle": [], "end": []}
    for text in plot.iter(f"{SVG}text"):
        anchor = text.get("text-anchor")
        if (anchor, text.get("y")) == ("middle", "306") or anchor == "end":
            pixel = text.get("y" if anchor == "end" else "x")
            ticks[anchor].append((float(pixel), float(text.text)))
    x, y = (np.poly1d(np.polyfit(*np.transpose(ticks[anchor]), 1)) for anchor in ticks)
    return lambda across, down: (x(float(across)), y(float(down)))


def check_plots(curves, grid, memory):
    value_at = read_plot(curves)
    drawn = {
        group.find(f"{SVG}title").text: group.find(f"{SVG}polyline").get("points").split()
        for group in curves.iter(f"{SVG}g")
    }
    assert set(drawn) == {it["name"] for it in memory["inputs"]}
    for it in memory["inputs"]:
        lags, weights = zip(*(value_at(*p.split(",")) for p in drawn[it["name"]]), strict=True)
        assert lags == pytest.approx(np.arange(len(it["curve"])) + it["first_lag"], abs=0.05)
        assert weights == pytest.approx(it["curve"], abs=0.005)
    value_at, mark, fits = read_plot(grid), grid.find(f"{SVG}circle"), memory["map"]
    assert value_at(mark.get("cx"), mark.get("cy")) == pytest.approx(
        fits["best"], rel=0.02, abs=0.002
    )
    bands = [path.get("d") for path in grid.iter(f"{SVG}path") if path.get("shape-rendering")]
    for path, (most, least) in zip(bands, itertools.pairwise([1, -1, -3, -6, -10]), strict=False):
        for left, low, right, high in re.findall(r"M(\d+) (\d+)H(\d+)V(\d+)", path):
            x, y = value_at((int(left) + int(right)) / 2, (int(low) + int(high)) / 2)
            i, j = (np.argmin(abs(np.array(fits[key]) - at)) for key, at in (("x", x), ("y", y)))
            assert least <= fits["fit"][j][i] < most
    assert sum(path.count("z") for path in bands) == np.size(fits["fit"])


@pytest.fixture
def practice(tmp_path):
    """Its names must stay text."""
    states, answers, _ = practise(np.random.default_rng(1), 3000)
    rows = zip(range(3000), ("<i>&" + state for state in states), answers, strict=True)
    return save(tmp_path / "t.csv", "t,</title><img src=x>,<b>" + "\u00e9" * 40, rows)


@pytest.mark.parametrize("link", ["linear", "guess-forget"])
def test_the_plots_of_a_memory_show_its_numbers(tallybn, practice, tmp_path, link):
    _, source, target = practice.read_text().splitlines()[0].split(",")
    flags = ["--time=t", "--target", target, "--inputs", f"{source},{target}", "--link", link]
    for name in ("m.svg", "m.html"):
        memory = tallybn.json("memory", practice, *flags, "-o", name, env={"PATH": tmp_path})
    check_plots(*ElementTree.parse(tmp_path / "m.svg").findall(f"{SVG}svg"), memory)
    page = (tmp_path / "m.html").read_text()
    assert page.count("<svg") == 2
    assert not re.search("<b>|<i>|<img", page)
    assert ("<td>guess<td>0.2" in page) == (link == "guess-forget")


def test_a_network_shows_the_plots_of_its_memories(tallybn, practice, tmp_path, browse):
    tallybn("learn", practice, "--time=t", "--memory", "-o", "m.json")
    source, target = json.loads((tmp_path / "m.json").read_text())["nodes"]
    picture = ElementTree.fromstring(tallybn("convert", "m.json", "-", "--format=svg").stdout)
    _, *plots = picture.findall(f"{SVG}svg")
    check_plots(*plots, target["memory"])
    tallybn("convert", "m.json", "m.html")
    script = """const found = selector => document.querySelectorAll(selector).length;
        return [0, 1].map(i => (click(i),
            [panel(), ...["#panel .plot", "img, i", "[id^=recall].in"].map(found)]))"""
    (_, *plain), (text, *counts) = browse("m.html", script)
    assert (plain, counts) == ([0, 0, 0], [2, 0, len(target["memory"]["inputs"])])
    assert source["name"] in text
    assert "given the parents" not in text
