"""Charts, as SVG and as matplotlib figures."""

import io
import re
import subprocess
import sys
import warnings
from concurrent.futures import ThreadPoolExecutor, wait
from datetime import date
from xml.etree import ElementTree

import matplotlib as mpl
import numpy as np
import pandas as pd
import pytest

from helpers import LEAGUE
from ledger.render import charts
from ledger.render.charts.axes import Axis, count_axis, date_axis, percent_axis
from ledger.render.charts.chart import Chart, Series
from ledger.render.charts.dots import Estimate, Row, dot_plot
from ledger.render.formats.blocks import wrapping

MARKUP = "_<b>$\\frac$&\"'"


def group_table(labels, skill=0.1):
    return pd.DataFrame({"label": labels, "skill": skill, "skill_low": skill - 0.2, "skill_high": skill + 0.1})


def texts(chart):
    return {text.text: text.attrib for text in ElementTree.fromstring(chart.svg()).iter("text")}


def paths(chart, kind):
    return [path.get("d") for path in ElementTree.fromstring(chart.svg()).iter("path") if path.get("class") == kind]


def days(text):
    return (date.fromisoformat(text) - date(1970, 1, 1)).days


@pytest.mark.parametrize(
    ("axis", "labels"),
    [
        (percent_axis(-0.06, 0.23, ""), "−5% 0% 5% 10% 15% 20%"),
        (percent_axis(-0.0011, 0.0016, ""), "−0.1% −0.05% 0% 0.05% 0.1% 0.15%"),
        (percent_axis(-0.45, 0.45, "", max_steps=4), "−25% 0% 25%"),
        (count_axis(0.5, 1.5, ""), "1"),
        (count_axis(-100, 4100, ""), "0 1,000 2,000 3,000 4,000"),
        (date_axis(days("2025-10-20"), days("2026-02-10")), "Nov Dec 2026 Feb"),
        (date_axis(days("2021-07-01"), days("2025-06-01")), "2022 2023 2024 2025"),
        (date_axis(days("1888-09-08"), days("2026-05-01")), "1900 1950 2000"),
    ],
)
def test_ticks_are_round(axis, labels):
    assert list(axis.ticks.values()) == labels.split()


def test_months_within_one_year_name_the_year():
    axis = date_axis(days("2026-03-10"), days("2026-05-20"))
    assert (axis.ticks, axis.title) == ({days("2026-04-01"): "Apr", days("2026-05-01"): "May"}, "2026")


def test_a_figure_names_every_group_in_full_and_clips_none():
    labels = [f"English Premier League, the season of {year}" for year in range(1900, 1960)]
    (axes,) = charts.groups(group_table(labels, np.linspace(0.5, -20, 60)), 0).figure().axes
    assert [label.get_text() for label in axes.get_yticklabels()] == labels
    assert axes.get_xlim()[0] < -20


def test_dots_lie_under_their_ticks_and_a_wild_value_is_marked():
    estimates = [Estimate(0.2, 0.1, 0.3), Estimate(0.0), Estimate(0.1), Estimate(-50.0), Estimate(-np.inf)]
    plot, note = dot_plot(wrapping("group"), [Row(["a"], [estimate]) for estimate in estimates])
    place = {label: at for at, label in plot.ticks.items()}
    first, zero, _, *wild = (row.dots[0] for row in plot.rows)
    assert (first.start, first.at, first.end) == (place["10%"], place["20%"], place["30%"])
    assert (zero.at, zero.start) == (plot.zero, None)
    assert [(dot.at, dot.beyond) for dot in wild] == [(0, "low")] * 2
    assert "off the scale" in note.text
    assert plot.rows[3].values == "-5000%"


def test_a_point_is_drawn_at_its_labels():
    chart = charts.groups(group_table(["first", "second"], np.array([0.1, 0.2])), 0.15)
    labels = texts(chart)
    expected = [(labels[x]["x"], labels[y]["y"]) for x, y in (("10%", "first"), ("20%", "second"))]
    drawn = re.findall(r"M([\d.]+),([\d.]+)", paths(chart, "points")[0])
    assert np.array(drawn, float) == pytest.approx(np.array(expected, float))
    assert float(labels["first"]["y"]) < float(labels["second"]["y"])


def test_a_line_breaks_at_missing_and_infinite_values():
    axis = Axis(0, 7, {})
    line = Series("line", range(8), [1, 2, np.nan, 3, 4, -np.inf, 5, 6])
    (path,) = paths(Chart(axis, axis, [line]), "line")
    assert [len(run.split()) for run in path.split("M")[1:]] == [2, 2, 2]


@pytest.mark.parametrize("skill", [0.0, np.nan, -np.inf, -1e300])
@pytest.mark.parametrize("rows", [1, 46])
def test_extreme_values_still_draw(skill, rows):
    table = group_table(["a"] * rows, skill)
    path = table.rename(columns={"skill_low": "anytime_low", "skill_high": "anytime_high"})
    path = path.assign(n=table.index + 1, cutoff=pd.Timestamp("2026-01-01", tz="UTC"))
    for chart in (charts.groups(table, skill), charts.season({"me": path})):
        assert "0%" in texts(chart)
        assert not re.search('="[^"]*(nan|inf)', chart.svg())
        chart.figure().savefig(io.BytesIO(), dpi=20)


def test_users_text_stays_text_in_any_number_of_series():
    names = {color: f"{MARKUP}{color}" for color in range(9)}
    series = [Series("points", [0.5], [color / 9], color, size=5, values=[name]) for color, name in names.items()]
    chart = Chart(percent_axis(0, 1, "x"), Axis(0, 1, {0.5: MARKUP}), series, legend=names)
    assert MARKUP in texts(chart)
    assert [title.text for title in ElementTree.fromstring(chart.svg()).iter("title")] == list(names.values())
    figure = chart.figure()
    figure.savefig(io.BytesIO())  # Read as mathtext, the labels would raise.
    assert [text.get_text().strip() for text in figure.legends[0].get_texts()] == list(names.values())
    assert len({(line.get_color(), line.get_marker()) for line in figure.axes[0].lines}) == 9


def test_threads_make_the_same_pages_and_change_no_settings(ledger):
    ledger.import_(LEAGUE, history=True, ordered=True)
    reports = [ledger.report(by=by) for by in ("season", "month", "season", "month")]

    def draw(report):
        lines = report.figure("groups").axes[0].lines
        return report.html(), [(line.get_color(), line.get_linewidth()) for line in lines]

    settings = mpl.rcParams.copy()
    alone = [draw(report) for report in reports]
    filters = list(warnings.filters)
    with ThreadPoolExecutor(4) as pool:
        together = [pool.submit(draw, report) for report in reports]
        while not all(future.done() for future in together):
            assert dict.items(mpl.rcParams) == dict.items(settings)
            wait(together, timeout=0.005)
    assert [future.result() for future in together] == alone
    assert dict.items(mpl.rcParams) == dict.items(settings)
    assert warnings.filters == filters


def test_a_page_does_not_load_matplotlib():
    program = (
        f"import sys; from ledger import Ledger; ledger = Ledger('page.db'); ledger.import_({str(LEAGUE)!r}, "
        "history=True); print(ledger.report().html().count('<svg'), 'matplotlib' in sys.modules)"
    )
    result = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True, check=True)
    assert result.stdout.split() == ["4", "False"]
