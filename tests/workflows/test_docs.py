"""What the manual shows is run or parsed here."""

import re
import shlex
from pathlib import Path

import pytest

from tests.support.cdm import study_from
from tests.support.commands import ROOT
from tests.support.results import stored

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", (ROOT / page).read_text(), re.DOTALL)


def test_the_tutorial_s_commands_run(cli, tmp_path):
    for line in "".join(blocks("docs/tutorial.md", "sh")).splitlines():
        cli(*shlex.split(line)[1:], cwd=tmp_path)
    runs = stored(tmp_path / "south", "SELECT kind, status FROM oe_run ORDER BY started_at")
    assert runs == [("validate", "succeeded"), *[("score", "succeeded")] * 2]
    assert stored(tmp_path / "south", "FROM oe_metric WHERE split = 'monitor'")
    [query] = blocks("docs/results.md", "sql")
    assert stored(tmp_path / "north", query)


@pytest.mark.parametrize("page", ["README.md", "docs/study-file.md", "docs/from-plp.md"])
def test_the_example_study_is_valid(page):
    assert study_from(blocks(page, "yaml")[0]).study.outcome.days


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for target, heading in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
        linked = Path(page.parent, target) if target else page
        assert linked.exists()
        if heading:
            titles = re.findall(r"(?m)^#+ (.*)", linked.read_text().lower())
            assert heading in [re.sub(r"[^\w -]", "", title).replace(" ", "-") for title in titles]
