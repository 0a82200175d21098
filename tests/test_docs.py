"""The manual's examples run, and the README's commands are the ones that CI runs."""

import re
from pathlib import Path

import sympy

ROOT = Path(__file__).parents[1]


def run_example(page):
    text = (ROOT / page).read_text(encoding="utf-8")
    names = {}
    exec(re.search(r"```python\n(.*?)```", text, re.DOTALL).group(1), names)
    return names["model"]


def test_the_readme_example_finds_the_pendulum():
    length, gravity = sympy.symbols("length gravity")
    assert run_example("README.md").sympy() == 2 * sympy.pi * sympy.sqrt(length / gravity)


def test_the_usage_example_finds_the_saturation_law():
    model = run_example("docs/usage.md")
    found = sympy.lambdify(sympy.symbols("dose mass"), model.sympy())
    assert abs(found(100, 10) / (4.7 * 10 * 100 / 102.3) - 1) < 0.002
    assert model.verdict_ == "within noise"


def test_the_examples_of_prior_knowledge_hold():
    text = (ROOT / "docs/knowledge.md").read_text(encoding="utf-8")
    code = "\n".join(re.findall(r"```python\n(.*?)```", text, re.DOTALL))
    assert code.count("assert ") >= 12
    exec(code, {})


def test_ci_runs_the_readme_test_command():
    readme = (ROOT / "README.md").read_text(encoding="utf-8")
    command = next(line for line in readme.splitlines() if line.endswith("pytest"))
    script = (ROOT / ".ci" / "run").read_text(encoding="utf-8")
    assert all(step.strip() in script for step in command.split("&&"))
