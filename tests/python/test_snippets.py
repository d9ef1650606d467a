"""Every snippet in the README and the docs runs, in order, in a folder with docs/example.

Output that a console or pycon block shows must be the real one, where ... stands for any text. A
block after a line <!-- not run: REASON --> is left out.
"""

import doctest
import re
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
BLOCK = re.compile(r"(?ms)^(<!-- not run: [^\n]+ -->\n)?```(\w*)\n(.*?)^```$")
NOT_CODE = {"", "json", "text", "csv"}
C_PROGRAM = """#include <stdio.h>
#include <tallybn/tallybn.h>
int main(void) {{
{}}}
"""


def snippets_of(page):
    blocks = BLOCK.findall(page.read_text())
    return [(kind, code) for skipped, kind, code in blocks if not skipped and kind not in NOT_CODE]


class Runner:
    def __init__(self, run, build):
        self.run, self.build, self.names = run, build, {}

    def sh(self, code):
        return self.run("bash", "-ec", code)

    def console(self, code):
        sessions = re.findall(r"(?m)^\$ ((?:.*\\\n)*.*)\n((?:(?!\$ ).*\n)*)", code)
        assert sessions
        for command, shown in sessions:
            # A terminal shows notices too, which a page may leave out.
            notices = "exec 2>&1; " if re.search("(?m)^tallybn: ", shown) else ""
            pattern = re.escape(shown).replace(re.escape("..."), ".*")
            output = self.sh(notices + command)
            assert re.fullmatch(pattern, output, re.DOTALL) or output == shown

    def python(self, code):
        exec(code, self.names)

    def pycon(self, code):
        test = doctest.DocTestParser().get_doctest(code, self.names, "snippet", None, 0)
        runner = doctest.DocTestRunner(optionflags=doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE)
        assert runner.run(test, clear_globs=False).failed == 0
        self.names = test.globs

    def c(self, code):
        Path("snippet.c").write_text(code if "main(" in code else C_PROGRAM.format(code))
        library = [f"-L{self.build}", f"-Wl,-rpath,{self.build}", "-ltallybn"]
        self.run("cc", "-Wall", "-Werror", f"-I{ROOT}/include", "snippet.c", *library)
        assert self.sh("./a.out 2>errors") and Path("errors").read_text() == ""


PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


@pytest.mark.filterwarnings("ignore::tallybn.Notice")
@pytest.mark.parametrize("page", list(filter(snippets_of, PAGES)), ids=lambda page: page.name)
def test_page(page, run, build):
    runner = Runner(run, build)
    for kind, code in snippets_of(page):
        getattr(runner, kind)(code)
