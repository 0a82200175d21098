"""Imports run one way: between the packages, between the folders of each, and between modules."""

import ast
from collections import defaultdict
from graphlib import TopologicalSorter
from pathlib import Path

import balmer

# A part may import only those before it.
LAYERS = [
    *(
        "options",
        "formula",
        "checks",
        "files",
        "labels",
        "theory",
        "numeric",
        "evolution",
        "problem",
    ),
    *("search.candidates", "search.proposals", "search.islands", "search", "budget", "finish"),
    *("settings", "knowledge.curves", "knowledge", "knowledge.rounds", "discovery"),
    *("dynamics", "dynamics.tracing", "dynamics.fitting", "dynamics.odes"),
    *("io", "display", "report", "estimators", "papers", "cli", "__main__"),
]
ROOT = Path(balmer.__file__).parent
MODULES = {
    ".".join(path.relative_to(ROOT).with_suffix("").parts).removesuffix(".__init__"): path
    for path in ROOT.rglob("*.py")
    if path != ROOT / "__init__.py"
}


def imports(nodes):
    for node in nodes:
        if isinstance(node, ast.Import):
            assert not any(alias.name.startswith("balmer") for alias in node.names)
        if isinstance(node, ast.ImportFrom) and node.module.split(".")[0] == "balmer":
            home = node.module.removeprefix("balmer").lstrip(".")
            for alias in node.names:
                name = f"{home}.{alias.name}".lstrip(".")
                yield name if name in MODULES else home or "estimators"


def layer(module):
    return LAYERS.index(max((p for p in LAYERS if f"{module}.".startswith(f"{p}.")), key=len))


def test_no_part_imports_a_later_one():
    upward = [
        f"{module} imports {other}"
        for module, path in MODULES.items()
        for other in imports(ast.walk(ast.parse(path.read_bytes())))
        if layer(other) > layer(module)
    ]
    assert upward == []


def test_modules_import_each_other_in_no_circle():
    graph = defaultdict(set)
    for module, path in MODULES.items():
        graph[module].update(imports(ast.walk(ast.parse(path.read_bytes()))))
    assert set(TopologicalSorter(graph).static_order()) == set(MODULES)
