"""A result, and a search under way, as text for a terminal."""

import math
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

from rich.console import Console, Group, RenderableType
from rich.live import Live
from rich.padding import Padding
from rich.table import Table
from rich.text import Text

from balmer.finish.result import Result
from balmer.formula.text import estimate_text, rough_text, to_text
from balmer.formula.tree import fitted, size

if TYPE_CHECKING:
    from balmer.search.run import Search

_REFRESH_SECONDS = 0.25
_LIVE_ROWS = 12
_ROWS_PAST_CHOSEN = 3
_MOST_CONSTANTS = 120


def _table(*headers: str) -> Table:
    table = Table(box=None, pad_edge=False, header_style="dim")
    for header in headers[:-1]:
        table.add_column(header, justify="right", no_wrap=True)
    table.add_column(headers[-1], overflow="fold")
    return table


def render(result: Result) -> RenderableType:
    """The front, with the chosen row and the great leap marked, then the answer."""
    front, leap = (
        _table("", "index", "size", "loss" if result.loss else "error", "bits", "formula"),
        result.leap(),
    )
    for index, row in enumerate(result.front()[: result.chosen + 1 + _ROWS_PAST_CHOSEN]):
        marks = ["leap"] * (index == leap) + ["chosen"] * (index == result.chosen)
        cells = ", ".join(marks), index, row["complexity"], f"{result.error(index):.3g}"
        front.add_row(
            *map(str, cells),
            f"{row['bits']:.0f}",
            Text(row["equation"]),
            style="bold" if marks else None,
        )
    lines: list[RenderableType] = [front, ""]
    if leap is not None and leap != result.chosen:
        lines.append(Text(f"The great leap: {result.target} = {result.text(leap)}"))
    lines.append(Text(f"{result.target} = {result.text()}", style="bold green"))
    lines += [Padding.indent(Text(line), 2) for line in _constant_lines(result)]
    lines.append(Text.assemble((f"Verdict: {result.verdict}. ", "bold"), result.explanation))
    return Group(*lines)


def _constant_lines(result: Result) -> list[str]:
    """The formula shows each shared value already, so only a name, error or unit needs a line."""
    lines, uncertain = [], result.verdict not in ("exact", "nothing found")
    given = {leaf.name for leaf in fitted(result.formula())}
    for name, constant in result.constants().items():
        label = f"{name} = " * (name in given or name.endswith("]"))
        error = f" ± {rough_text(constant['stderr'])}" * (uncertain and constant["stderr"] > 0)
        error = ", undetermined" if constant["stderr"] == math.inf else error
        unit = f" {constant['unit']}" if constant.get("unit") else ""
        if label or error or unit:
            lines.append(
                label + estimate_text(constant["value"], constant["stderr"]) + error + unit
            )
    if len(lines) > _MOST_CONSTANTS:
        lines[_MOST_CONSTANTS:] = [
            f"and {len(lines) - _MOST_CONSTANTS} more: see constants_ or --json"
        ]
    return lines


def as_text(result: Result) -> str:
    """Plain lines, with no formula broken across two."""
    console = Console(width=10_000, color_system=None, force_jupyter=False)
    with console.capture() as captured:
        console.print(render(result))
    return "\n".join(line.rstrip() for line in captured.get().splitlines())


@contextmanager
def _screen(console: Console) -> Iterator[Callable[[Table], None]]:
    """A place that shows only the last table, and is empty afterwards."""
    if console.is_jupyter:
        # Rich's own live display would need ipywidgets.
        from IPython.display import display

        handle = display({"text/plain": ""}, raw=True, display_id=True)
        try:
            yield handle.update
        finally:
            handle.update({"text/plain": ""}, raw=True)
        return
    live = Live(console=console, transient=True, auto_refresh=False, redirect_stdout=False)

    def update(table: Table) -> None:
        live.start()
        live.update(table, refresh=True)

    try:
        yield update
    finally:
        live.stop()


@contextmanager
def live_front() -> Iterator[Callable[["Search"], None]]:
    """A progress callback that keeps the front in view on standard error."""
    console = Console(file=sys.stderr)
    shown = -math.inf

    def show(search: "Search") -> None:
        nonlocal shown
        if time.monotonic() - shown < _REFRESH_SECONDS:
            return
        shown = time.monotonic()
        table = _table("size", "relative error", "formula")
        table.title = f"{search.evaluations:,} candidates fitted. Ctrl-C ends the search."
        table.title_justify, table.columns[-1].no_wrap = "left", True
        table.columns[-1].overflow, table.columns[-1].max_width = "ellipsis", console.width - 23
        for entry in search.entries[-_LIVE_ROWS:]:
            formula = search.formula(entry)
            text = Text(to_text(formula, search.problem.names))
            table.add_row(str(size(formula)), f"{math.sqrt(entry.loss):.3g}", text)
        update(table)

    with _screen(console) as update:
        yield show if console.is_terminal or console.is_jupyter else lambda search: None
