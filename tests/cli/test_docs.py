"""The manual hangs together: links lead somewhere, and every page and picture can be reached."""

import re

CODE = re.compile(r"(?ms)^```.*?^```$|^    [^\n]*|`[^`]*`")
LINK = re.compile(r'(?:\]\(|src=")(?!\w+:)([^)"#]*)#?([^)"]*)')
SOURCES = ("include", "host", "kernels", "tests", "ci", ".ci")


def links_of(page):
    """The relative links, each as a file and an anchor."""
    links = LINK.findall(CODE.sub("", page.read_text()))
    return [((page.parent / (name or page.name)).resolve(), anchor) for name, anchor in links]


def anchors_of(page):
    """The anchors that GitHub gives to the headings."""
    text = re.sub(r"(?ms)^```.*?^```$", "", page.read_text())
    headings = re.findall(r"(?m)^#+ (.*)", text)
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}


def resolves(path, anchor):
    return path.exists() and (not anchor or anchor in anchors_of(path))


def test_links_resolve_and_reach_every_page_and_picture(root):
    pages = [root / "README.md", *(root / "docs").glob("*.md")]
    links = {(page.name, *link) for page in pages for link in links_of(page)}
    assert [
        (page, path, anchor) for page, path, anchor in links if not resolves(path, anchor)
    ] == []
    assert set(pages[1:]) <= {path for page, path, _ in links if page == "README.md"}
    assert set((root / "docs").glob("*.*")) <= {path for _, path, _ in links}


def test_pages_named_in_code_and_help_exist(root):
    files = [path for name in SOURCES for path in (root / name).rglob("*") if path.is_file()]
    named = {
        (path, page.decode(), anchor.decode())
        for path in files
        if "__pycache__" not in path.parts
        for page, anchor in re.findall(rb"(docs/[\w-]+\.md)#?([\w-]*)", path.read_bytes())
    }
    assert named
    assert [(path, page) for path, page, anchor in named if not resolves(root / page, anchor)] == []
