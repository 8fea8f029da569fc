"""The manual's links lead somewhere."""

import re


def pages(root):
    return [*root.glob("*.md"), *(root / "docs").rglob("*.md"), *(root / "policies").glob("*.md")]


def prose(page):
    return re.sub(r"```.*?```|^    [^\n]*", "", page.read_text(), flags=re.DOTALL | re.MULTILINE)


def anchors(page):
    headings = re.findall(r"^#+ (.*)", prose(page), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def test_every_link_has_its_file_and_heading(root):
    for page in pages(root):
        for link in re.findall(r"\]\((?!https?:)([^)\s]+)\)", prose(page)):
            name, _, anchor = link.partition("#")
            target = page.parent / name if name else page
            assert target.exists(), f"{page.name}: {link}"
            assert not anchor or anchor in anchors(target), f"{page.name}: {link}"


def test_the_readme_lists_every_page(root):
    listed = set(re.findall(r"^\| \[.*?\]\((.*?)\)", prose(root / "README.md"), re.MULTILINE))
    assert {f"docs/{page.name}" for page in (root / "docs").glob("*.md")} <= listed
