"""Cao et al.: does learning the operators' probabilities help on Yacht Hydrodynamics?"""

from __future__ import annotations

from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from scipy.stats import entropy, fisher_exact, spearmanr, wilcoxon
from sklearn.preprocessing import scale

from balmer.evolution.chance import new_stream
from balmer.evolution.dpmogp import new_probe, probe_depth
from balmer.evolution.growth import new_primitives
from balmer.evolution.plan import CAO, CAO_ONLINE
from balmer.evolution.scoring import new_scorer
from balmer.evolution.sources import SOURCES, RandomSource
from balmer.formula.operators import operators_named
from balmer.papers.experiment import Result, compare, experiment
from balmer.papers.yacht import Table, draw_arms, open_table

if TYPE_CHECKING:
    from matplotlib.figure import Figure

NEEDS = ("yacht.csv",)
OPERATORS = operators_named(CAO["operators"])
# The median of 50 runs moves by more than the effects in question, so the main tests are repeated.
REPEATS = 4
REFERENCE = [0.93, 0.925, 0.917]


def _random_search(mappings: int = 10_000, source: str = "logistic", **more: Any) -> dict[str, Any]:
    """Arm A, unless told otherwise."""
    return {"dpmogp": {"mappings": mappings, "keep": 5, "depth": 7, "source": source} | more}


def _equal_budget(prelearning: str, depth: int | None = 11) -> dict[str, Any]:
    settings = {"prelearning": prelearning, "mappings": 1000, "keep": 20, "depth": depth}
    return {"generations": 89, "dpmogp": settings}


# Other ways to read what the paper leaves unsaid. Each changes both arms.
READINGS: dict[str, dict[str, Any]] = {
    "an initial size of 3 means 3 nodes": {"initial_depth": 1},
    "mutation excludes crossover": {"shares": {"crossover": 0.9, "subtree": 0.1}},
    "mutation redraws nodes": {"shares": {"crossover": 0.9, "point": 0.1}},
    "no elite": {"selection": "plain"},
    "at most 31 nodes": {"max_size": 31},
}


@experiment("E16", "Pre-learning by random search against plain GP (Cao, Fig. 2)", NEEDS)
def prelearning(figure: Figure, path: Path) -> Iterator[Result]:
    table = open_table(path)
    options = {"GP": {}, "A": _random_search(), "B": _random_search(15_000)}
    arms = {name: table.arm(each) for name, each in options.items()}
    medians = [arm.median for arm in arms.values()]
    paper = "B is best and GP is worst"
    yield compare("median R² of GP, A, B", medians, REFERENCE, paper=paper, atol=0.05)
    budgets = [arm.candidates.max() for arm in arms.values()]
    yield compare("candidates of GP, A, B", budgets, [10_000, 20_000, 25_000])
    for one, other, p in (("A", "GP", 0.0236), ("B", "GP", 0.0169), ("A", "B", 0.496)):
        yield Result(f"p, {one} against {other}", arms[one].p(arms[other]), p)
    more = {name: table.arm(each, REPEATS) for name, each in options.items()}
    runs, medians = f"over {len(more['GP'].r2)} runs", [arm.median for arm in more.values()]
    yield compare(f"{runs}: median R² of GP, A, B", medians, REFERENCE, atol=0.05)
    yield Result(f"{runs}: p, A and B against GP", [more[name].p(more["GP"]) for name in "AB"])

    scaled = Table(scale(table.X), table.y)
    pairs = {
        name: (table.arm(each), table.arm(options["A"] | each)) for name, each in READINGS.items()
    }
    pairs["standardised inputs"] = scaled.arm({}), scaled.arm(options["A"])
    for name, (plain, learned) in pairs.items():
        figures = [plain.median, learned.median, learned.p(plain)]
        yield Result(f"{name}: median R² of GP, of A, and p", figures)

    left, right = figure.subplots(1, 2)
    draw_arms(left, arms)
    names = [operator.name for operator in OPERATORS]
    right.boxplot(arms["A"].probabilities, tick_labels=names)
    right.tick_params(axis="x", labelsize=8)
    right.axhline(1 / len(names), color="gray", linestyle=":")
    right.set(ylabel="probability learned in A")


@experiment("E17", "Pre-learning from each random source (Cao, Fig. 5)", NEEDS)
def sources(figure: Figure, path: Path) -> Iterator[Result]:
    table = open_table(path)
    arms = {source: table.arm(_random_search(source=source)) for source in SOURCES}
    medians = [arms["logistic"].median, arms["uniform"].median]
    yield compare("median R² of logistic, uniform", medians, [0.925, 0.926], atol=0.05)
    ranking = sorted(arms, key=lambda source: -arms[source].median)
    paper = "logistic, sine and control beat uniform and tent"
    yield Result("the sources by median R², best first", ", ".join(ranking), paper)
    for source, arm in arms.items():
        figures = [arm.median, arm.outliers, arm.p(table.arm({}))]
        yield Result(f"{source}: median R², outliers, p against GP", figures)
    yield Result("p, logistic against uniform", arms["logistic"].p(arms["uniform"]))
    draw_arms(figure.subplots(), arms)


@experiment("E18", "Learning at an equal budget (Cao, Fig. 6)", NEEDS)
def equal_budget(figure: Figure, path: Path) -> Iterator[Result]:
    options: dict[str, dict[str, Any]] = {
        "GP": {},
        "RS": _equal_budget("rs"),
        "GA": _equal_budget("ga"),
        "RS, automatic depth": _equal_budget("rs", None),
        "online, Cao's moves": {"dpmogp": "online"},
        "online": CAO_ONLINE,
        "its moves, no learning": CAO_ONLINE | {"dpmogp": None},
    }
    table = open_table(path)
    arms = {name: table.arm(each) for name, each in options.items()}
    medians = [arms["GP"].median, arms["RS"].median]
    yield compare("median R² of GP, RS", medians, [0.93, 0.878], paper="no clear gain", atol=0.1)
    budgets = [arm.candidates.max() for arm in arms.values()]
    yield compare("candidates of each arm", budgets, [10_000] * len(arms))
    for name, arm in arms.items():
        figures = [arm.median, arm.spread, arm.nodes.mean()]
        yield Result(f"{name}: median R², interquartile range, nodes evaluated", figures)
        if name != "GP":
            yield Result(f"p, {name} against GP", arm.p(arms["GP"]))
    control = arms["its moves, no learning"]
    yield Result("p, online against its moves with no learning", arms["online"].p(control))
    plain, online, control = (
        table.arm(options[name], REPEATS) for name in ("GP", "online", "its moves, no learning")
    )
    runs, medians = f"over {len(plain.r2)} runs", [plain.median, online.median, control.median]
    yield Result(f"{runs}: median R² of GP, online, and its moves with no learning", medians)
    yield Result(f"{runs}: p, online against each of the two", [online.p(plain), online.p(control)])
    draw_arms(figure.subplots(), arms)


BUDGETS = (200, 1000, 5000, 15_000)
DEPTHS = (2, 3, 5, 7, 9, 11)


@experiment("Q4", "GA against RS across budgets, and the depth of the probes", NEEDS)
def budgets(figure: Figure, path: Path) -> Iterator[Result]:
    table = open_table(path)
    left, right = figure.subplots(1, 2)
    searched = [table.arm(_random_search(count)) for count in BUDGETS]
    evolved = [table.arm(_random_search(count, prelearning="ga")) for count in BUDGETS]
    for count, rs, ga in zip(BUDGETS, searched, evolved, strict=True):
        yield Result(
            f"{count} mappings: median R² of RS, of GA, and p", [rs.median, ga.median, rs.p(ga)]
        )
    for label, arms in (("RS", searched), ("GA", evolved)):
        quartiles = np.percentile([arm.r2 for arm in arms], [25, 50, 75], axis=1)
        left.semilogx(BUDGETS, quartiles[1], "o-", label=label)
        left.fill_between(BUDGETS, quartiles[0], quartiles[2], alpha=0.15)
    left.axhline(table.arm({}, REPEATS).median, color="gray", linestyle=":", label="plain GP")
    left.set(xlabel="mappings scored", ylabel="R²: median and quartiles")
    left.legend()

    likeness = [_repeatability(table, depth) for depth in DEPTHS]
    quantity = (
        f"rank correlation of two scores of one mapping at depth {', '.join(map(str, DEPTHS))}"
    )
    yield Result(quantity, likeness)
    yield Result("automatic depth", probe_depth(OPERATORS), "7 or 11, by experience")
    right.plot(DEPTHS, likeness, "o-")
    right.set(xlabel="depth of the probes", ylabel="rank correlation of two scores")


def _repeatability(table: Table, depth: int) -> float:
    """How much one random tree says about its mapping, rather than about its own luck."""
    primitives = new_primitives(OPERATORS, table.X.shape[1], None)
    probe = new_probe(primitives, new_scorer(table.X, table.y, 1)[0], new_stream(0), 1, depth)
    mappings = RandomSource("logistic", 0).mappings(5000, len(OPERATORS))
    return float(spearmanr(probe(mappings), probe(mappings)).statistic)


# Each chaotic source beside the independent one with the same histogram, then the two histograms.
CONTRASTS = (("logistic", "control"), ("tent", "uniform"), ("control", "uniform"))


@experiment("Q5", "Does chaos matter, or only the histogram?", NEEDS)
def chaos(figure: Figure, path: Path) -> Iterator[Result]:
    table = open_table(path)
    names = dict.fromkeys(name for pair in CONTRASTS for name in pair)
    arms = {name: table.arm(_random_search(source=name), repeats=2) for name in names}
    evenness = {name: np.exp(entropy(arm.probabilities, axis=1)) for name, arm in arms.items()}
    for one, other in CONTRASTS:
        a, b, pair = arms[one], arms[other], f"{one} and {other}"
        yield Result(f"{pair}: median R² of each, and p", [a.median, b.median, a.p(b)])
        p = fisher_exact([[arm.outliers, len(arm.r2) - arm.outliers] for arm in (a, b)]).pvalue
        yield Result(f"{pair}: outliers of each, and p", [a.outliers, b.outliers, p])
        p = wilcoxon(evenness[one], evenness[other]).pvalue
        medians = [np.median(evenness[name]) for name in (one, other)]
        yield Result(f"{pair}: effective number of operators in each, and p", [*medians, p])
    left, right = figure.subplots(1, 2)
    draw_arms(left, arms)
    right.boxplot(list(evenness.values()), tick_labels=list(evenness))
    right.set(ylabel="effective number of operators learned")
