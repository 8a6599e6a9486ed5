import importlib
import re

import pytest

from support import ROOT

PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted((ROOT / "docs").rglob("*.md"))]
EXAMPLES = [
    pytest.param(code, id=page.name)
    for page in PAGES
    for code in re.findall(r"```python\n(.*?)```", page.read_text(), re.DOTALL)
]


@pytest.mark.parametrize("code", EXAMPLES)
def test_an_example_runs(code, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    exec(code, {})


def test_links_lead_to_a_page_and_to_an_anchor_that_jupyterlab_knows():
    links = [
        (page, *link)
        for page in [*PAGES, *(ROOT / "notebooks").glob("*.ipynb")]
        for link in re.findall(r"\]\((?!https:)([^)#]*)#?([^)]*)\)", page.read_text())
    ]
    assert links
    for page, path, anchor in links:
        target = page.parent / path if path else page
        assert target.exists(), (page.name, path)
        assert not anchor or anchor in anchors(target), (page.name, anchor)


def anchors(page):
    found = dict(re.findall(r'^<a id="(.*)"></a>\n\n#+ (.*)', page.read_text(), re.MULTILINE))
    for anchor, heading in found.items():
        assert anchor == re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-")
    return found


@pytest.mark.parametrize("name", ["envs", "agents", "agents.widgets", "train.api"])
def test_the_reference_has_every_public_name(name):
    text = "".join(page.read_text() for page in (ROOT / "docs" / "reference").glob("*.md"))
    listed = re.findall(rf":: osotrio\.{name}\.(\w+)(?:\(.*)?$", text, re.MULTILINE)
    assert sorted(listed) == sorted(importlib.import_module(f"osotrio.{name}").__all__)
