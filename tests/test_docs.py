"""The manual's examples run, and the README's commands are the ones that CI runs."""

import re
import shlex
import shutil
from pathlib import Path

import pytest
import sympy

from balmer.cli import main

ROOT = Path(__file__).parents[1]
PAGES = {
    path.relative_to(ROOT).as_posix(): path.read_text(encoding="utf-8")
    for path in sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")])
}


@pytest.fixture(autouse=True)
def beside_the_examples(tmp_path, monkeypatch):
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    monkeypatch.chdir(tmp_path)


def run_examples(page):
    names = {}
    exec("\n".join(re.findall(r"```python\n(.*?)```", PAGES[page], re.DOTALL)), names)
    return names


def test_the_readme_example_finds_the_pendulum():
    length, gravity = sympy.symbols("length gravity")
    assert run_examples("README.md")["model"].sympy() == 2 * sympy.pi * sympy.sqrt(length / gravity)


def test_the_usage_example_finds_the_saturation_law():
    model = run_examples("docs/usage.md")["model"]
    found = sympy.lambdify(sympy.symbols("dose mass"), model.sympy())
    assert abs(found(100, 10) / (4.7 * 10 * 100 / 102.3) - 1) < 0.002
    assert model.verdict_ == "within noise"


def test_the_examples_of_prior_knowledge_hold():
    assert PAGES["docs/knowledge.md"].count("assert ") >= 12
    run_examples("docs/knowledge.md")


def test_the_tutorial_finds_the_laws_of_its_data():
    names = run_examples("docs/tutorial.md")
    assert str(names["model"].sympy()) == "4.71*enzyme*substrate/(substrate + 2.31)"
    assert names["amounts"][1, 0] == pytest.approx(50 * sympy.exp(-0.47), rel=0.01)


def test_the_example_of_reading_reads():
    assert run_examples("docs/files.md")["X"].shape == (18, 2)


@pytest.mark.parametrize("page", [page for page in PAGES if "\n$ balmer " in PAGES[page]])
def test_commands_run_and_give_the_verdicts_shown(page, capsys):
    for command, shown in re.findall(r"\n\$ balmer (.*)((?:\n(?![$`]).*)*)", PAGES[page]):
        assert main(shlex.split(command)) == 0
        printed = capsys.readouterr().out
        assert all(verdict in printed for verdict in re.findall(r"Verdict: .*?\.", shown))


@pytest.mark.parametrize("page", PAGES)
def test_links_lead_somewhere(page):
    for target, anchor in re.findall(r"\]\((?!https?:)([^)#\s]*)#?([^)\s]*)\)", PAGES[page]):
        path = (ROOT / page).parent / target if target else ROOT / page
        headings = re.findall(r"^#+ (.*)", path.read_text(encoding="utf-8").lower(), re.MULTILINE)
        assert anchor in ["", *(re.sub(r"[^\w -]", "", h).replace(" ", "-") for h in headings)]


def test_ci_runs_the_readme_test_command():
    readme = (ROOT / "README.md").read_text(encoding="utf-8")
    command = next(line for line in readme.splitlines() if line.endswith("pytest"))
    script = (ROOT / ".ci" / "run").read_text(encoding="utf-8")
    assert all(step.strip() in script for step in command.split("&&"))
