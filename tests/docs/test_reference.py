"""The manual names what there is, and its links lead somewhere."""

import doctest
import inspect
import re
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pytest
from skimage import data

import unweave

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
REFERENCE = (ROOT / "docs" / "python.md").read_text(encoding="utf-8")
MODULES = {"": unweave, "soar.": unweave.soar, "datasets.": unweave.datasets}
PUBLIC = {
    prefix + name: getattr(module, name)
    for prefix, module in MODULES.items()
    for name in module.__all__
}


@pytest.mark.parametrize("name", PUBLIC)
def test_each_public_name_is_in_the_reference_with_its_arguments(name):
    assert re.search(rf"`(with )?{re.escape(name)}\b", REFERENCE)
    if inspect.isfunction(PUBLIC[name]):
        (given,) = re.findall(rf"\| `(?:with )?{re.escape(name)}\((.*?)\):?`", REFERENCE)
        listed = re.findall(r"(?:^|, )\*?([a-z]\w*)", given)
        assert listed == list(inspect.signature(PUBLIC[name]).parameters)


def anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text(encoding="utf-8"), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for link in re.findall(r"\]\((?!https?:)([^)\s]+)\)", page.read_text(encoding="utf-8")):
        path, _, anchor = link.partition("#")
        target = page.parent / path if path else page
        assert target.exists(), link
        assert not anchor or anchor in anchors(target), link


DOCUMENTED = {
    name: public
    for name, public in PUBLIC.items()
    if callable(public) and public is not unweave.InputError
} | {"Decomposition.maps": unweave.Decomposition.maps}


@pytest.mark.parametrize("name", DOCUMENTED)
def test_each_public_name_says_what_it_returns_and_has_an_example_that_runs(
    name, tmp_path, monkeypatch
):
    public, text = DOCUMENTED[name], inspect.getdoc(DOCUMENTED[name])
    returns = inspect.signature(public).return_annotation
    if inspect.isfunction(public) and returns not in (None, Iterator[None]):
        assert "Returns\n-------" in text
    monkeypatch.chdir(tmp_path)
    names = {"np": np, "unweave": unweave, "data": data}
    example = doctest.DocTestParser().get_doctest(text, names, name, None, None)
    outcome = doctest.DocTestRunner(optionflags=doctest.ELLIPSIS).run(example)
    assert outcome.attempted and not outcome.failed
