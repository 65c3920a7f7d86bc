import re

from harness.running_system import PROJECT

PAGES = [*PROJECT.glob("*.md"), *PROJECT.glob("docs/*/*.md"), *PROJECT.glob("examples/*/*.md")]


def links_of(page):
    """Return the file and the anchor of each link within the repository."""
    found = re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text())
    return [((page.parent / file).resolve() if file else page, anchor) for file, anchor in found]


def anchors_of(page):
    headings = re.findall(r"^#+ (.+)", page.read_text(), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def test_every_link_leads_somewhere():
    broken = [
        f"{page.relative_to(PROJECT)}: {file.name}#{anchor}"
        for page in PAGES
        for file, anchor in links_of(page)
        if not file.exists() or (anchor and anchor not in anchors_of(file))
    ]
    assert broken == []


def test_every_page_is_in_the_index_of_its_audience():
    indexes = set(PROJECT.glob("docs/*/README.md"))
    listed = {file for index in indexes for file, _anchor in links_of(index) if file.parent == index.parent}
    assert listed == set(PROJECT.glob("docs/*/*.md")) - indexes
