import numpy as np
import pandas as pd
import pytest

from balmer.io.series import Roles, read_series

DAYS = pd.date_range("2023-12-20", periods=30)


@pytest.fixture
def read(tmp_path):
    def from_text(text, kind="ode", **roles):
        (tmp_path / "a.csv").write_text(text, encoding="utf-8")
        return read_series([str(tmp_path / "a.csv")], kind, Roles(**roles))

    return from_text


def dated(dates, name="when"):
    return f"x;{name}\n" + "".join(f"{i * i}.5;{date}\n" for i, date in enumerate(dates))


@pytest.mark.parametrize(
    "spelling",
    [
        *("%Y-%m-%d", "%Y/%m/%d", "%Y-%m-%dT01:00:00+01:00", "%Y%m%d", "%d.%m.%Y", "%d/%m/%Y"),
        *("%m/%d/%Y", "%m/%d/%y", "%d.%m.%y %H:%M", "%d-%b-%y", "%d %b %Y", "%B %d, %Y"),
    ],
)
def test_dates_are_read_in_the_usual_spellings(read, spelling):
    series, notes = read(dated(DAYS.strftime(spelling), "Date"))
    assert (series.time, series.states) == ("days since 2023-12-20", ("x",))
    assert series.trajectories[0].t.tolist() == list(range(30))
    assert "against 'Date' in days since 2023-12-20" in notes[0]


def test_dates_that_read_both_ways_need_their_format(read):
    text = dated(f"01/{month:02}/2024" for month in range(1, 7))
    with pytest.raises(ValueError, match=r"'01/02/2024' in row 3 .* --date-format '%m/%d/%Y'"):
        read(text)
    assert read(text, date_format="%d/%m/%Y")[0].trajectories[0].t[:3].tolist() == [0, 31, 60]


def test_clock_times_are_durations(read):
    series, _ = read(dated(["9:59:50", "10:00:00", "10:00:15"]))
    assert (series.time, np.diff(series.trajectories[0].t).tolist()) == (
        "seconds elapsed",
        [10, 15],
    )


@pytest.mark.parametrize(
    ("text", "time", "states"),
    [
        ("T,Time (s)\n1,0\n2,5\n4,6\n", "Time (s)", ("T",)),
        ("z,T,N\n0.5,300,1\n1.0,290,2\n1.5,280,4\n", "z", ("T", "N")),
        ("id,t,x,g,note\n7,0,1,9.8,a\n8,1,3,9.8,b\n9,2,4,9.8,c\n", "t", ("x",)),
    ],
)
def test_the_time_is_found(read, text, time, states):
    series, _ = read(text)
    assert (series.time, series.states) == (time, states)


def test_runs_and_their_parameters_are_found_and_an_absent_row_is_a_gap(read):
    text = "run,year,x,r\na,2000,1,3\nb,2000,5,4\na,2002,2,3\na,2006,,3\nb,2002,6,4\n"
    series, notes = read(text, "map")
    assert (series.states, series.inputs) == (("x",), ("r",))
    assert [each.t.tolist() for each in series.trajectories] == [[0, 1, 3], [0, 1]]
    assert notes[-1] == "Dropped 1 missing value."


@pytest.mark.parametrize(
    ("text", "kind", "message"),
    [
        ("t,x\n0,1\n1,2\n0,3\n", "ode", "backwards in row 4.*--trajectory"),
        ("x,y\n1,1\n2,5\n4,3\n", "ode", "--time, or give --step"),
        ("t,x\n0,1\n1,2\n2.5,3\n", "map", "even steps"),
        ("t,x\n0,1\n1,1\n", "ode", "no numeric column that changes"),
        (dated(["2024-01-01", "soon", "2024-01-03"]), "ode", "'soon' in row 3"),
    ],
)
def test_a_mistake_is_named(read, text, kind, message):
    with pytest.raises(ValueError, match=message):
        read(text, kind)


@pytest.mark.parametrize("spelling", ["%d.%m.%Y,%H:%M", "%d %b %Y %H:%M:%S,", "%Y-%m-%d %I:%M %p,"])
def test_a_loggers_rows_pass_midnight_and_may_start_with_a_gap(read, spelling):
    stamps = pd.date_range("2024-03-01 23:00", periods=6, freq="20min").strftime(spelling)
    rows = [f"{stamp},{value}\n" for stamp, value in zip(stamps, ["n/a", *"12354"], strict=True)]
    series, _ = read("".join(["Date,Time,x\n", *rows]))
    assert (series.time, series.missing) == ("minutes since 2024-03-01 23:00:00", 1)
    assert series.trajectories[0].t.tolist() == [0, 20, 40, 60, 80, 100]
