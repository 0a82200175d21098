"""Run experiments, and write their figures and `results.json`."""

import json
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

from balmer.io.records import as_json_data
from balmer.papers.experiment import Experiment, Result
from balmer.papers.registry import EXPERIMENTS

Row = dict[str, Any]


def reproduce(
    ids: Iterable[str] | None,
    out: str | Path,
    data: str | Path | None = None,
    progress: Callable[[Experiment], object] | None = None,
) -> list[Row]:
    """Run the experiments named, or all if none is, and return the rows of `results.json`.

    Each leaves its figure in `out` as `ID.png`. One whose data are not in the folder `data`
    leaves a single row, whose quantity starts with "skipped:" and gives the reason.
    `progress` is called before each experiment.
    """
    chosen = _choose(ids)
    folder = None if data is None else Path(data)
    if folder is not None and not folder.is_dir():
        raise ValueError(f"the data folder {folder} does not exist")
    out = Path(out)
    try:
        out.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise ValueError(f"cannot make the output folder {out}: {error.strerror}") from error

    rows: list[Row] = []
    for entry in chosen:
        if progress is not None:
            progress(entry)
        rows += [_row(entry, result) for result in _run(entry, out, folder)]
        # Written as it grows, so that an interrupted run keeps what it finished.
        (out / "results.json").write_text(json.dumps(rows, indent=2) + "\n", encoding="utf-8")
    return rows


def _choose(ids: Iterable[str] | None) -> list[Experiment]:
    names = [name.upper() for name in ([ids] if isinstance(ids, str) else ids or [])]
    for name in names:
        if name not in EXPERIMENTS:
            raise ValueError(f"unknown experiment {name!r}; choose from {', '.join(EXPERIMENTS)}")
    return [EXPERIMENTS[name] for name in dict.fromkeys(names or EXPERIMENTS)]


def _run(entry: Experiment, out: Path, data: Path | None) -> list[Result]:
    from matplotlib.figure import Figure

    paths = [data / name for name in entry.needs if data is not None and (data / name).exists()]
    if len(paths) < len(entry.needs):
        where = "and no data folder was given" if data is None else f"in {data}"
        return [Result(f"skipped: needs {', '.join(entry.needs)} {where}", None)]
    figure = Figure(figsize=(10, 4), layout="constrained")
    figure.suptitle(f"{entry.id}. {entry.title}")
    results = list(entry.run(figure, *paths))
    figure.savefig(out / f"{entry.id}.png", dpi=120)
    return results


def _row(entry: Experiment, result: Result) -> Row:
    fields = ("quantity", "paper", "reference", "ours", "agrees")
    return {"id": entry.id} | {field: as_json_data(getattr(result, field)) for field in fields}
