"""Imports between the packages run one way."""

import ast
from importlib.util import resolve_name
from pathlib import Path

import balmer

# A part may import only those before it.
LAYERS = (
    *("formula", "checks", "files", "labels", "theory", "numeric", "evolution", "search"),
    *(
        "finish",
        "settings",
        "knowledge",
        "discovery",
        "dynamics",
        "io",
        "display",
        "report",
        "estimators",
    ),
    *("papers", "cli", "__main__"),
)
ROOT = Path(balmer.__file__).parent


def imported_parts(path):
    package = ".".join(path.parent.relative_to(ROOT.parent).parts)
    for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
        names = []
        if isinstance(node, ast.Import):
            names = [alias.name for alias in node.names]
        elif isinstance(node, ast.ImportFrom):
            module = resolve_name("." * node.level + (node.module or ""), package)
            names = [f"{module}.{alias.name}" for alias in node.names]
        for name in names:
            if name.startswith("balmer."):
                part = name.split(".")[1]
                yield "estimators" if part in balmer.__all__ else part


def test_no_part_imports_a_later_one():
    upward = [
        f"{path.relative_to(ROOT)} imports {part}"
        for path in ROOT.rglob("*.py")
        if path != ROOT / "__init__.py"
        for part in imported_parts(path)
        if LAYERS.index(part) > LAYERS.index(Path(path.relative_to(ROOT).parts[0]).stem)
    ]
    assert upward == []
