"""One forecaster's part of the skill report, for the terminal and the page alike."""

import math
from collections.abc import Sequence
from functools import cache

import pandas as pd

from ledger.render.formats import numbers
from ledger.render.formats.blocks import Block, Subheading, Table, TableRow, Text, left, picture, right, wrapping
from ledger.reports import headlines
from ledger.reports.headlines import Row, reference_name
from ledger.reports.report import Findings, labelled
from ledger.scoring.metrics import METRICS
from ledger.scoring.spread import SIGNIFICANCE
from ledger.wording import counted

_ROW_KEY = ["forecaster", "basis", "metric", "against"]


_SCORE_COLUMNS = wrapping("against") + right("theirs", "gain", "skill", "95% interval") + wrapping("verdict")


def metric_title(metric: str) -> str:
    """A metric's name at the start of a line."""
    return METRICS[metric].title[0].upper() + METRICS[metric].title[1:]


class _Index:
    """Finds each entrant's rows without searching a table again for every one."""

    def __init__(self, found: Findings) -> None:
        self.rows = cache(lambda name: headlines.by_entrant(getattr(found, name)))
        self.groups = cache(lambda: found.groups.groupby(_ROW_KEY, sort=False).indices)


class Entrant:
    """One forecaster's part of a report."""

    def __init__(self, found: Findings, index: _Index, label: str, rows: list[Row]) -> None:
        self.found, self._index, self.label, self.rows = found, index, label, rows
        self.forecaster, self.basis = rows[0]["forecaster"], rows[0]["basis"]
        settings = found.about.settings
        self.deciding = headlines.deciding(rows, settings["metric"], settings["against"]) or rows[:1]
        self.main = next((row for row in reversed(self.deciding) if not math.isnan(row["reference"])), self.deciding[0])
        self.measure = f"{metric_title(self.main['metric'])} skill against {reference_name(self.main['against'])}"

    def of(self, table: str) -> list[Row]:
        """Its rows of another of the report's tables."""
        return self._index.rows(table).get((self.forecaster, self.basis), [])

    def title(self) -> str:
        """Who, on what basis, and on how much."""
        own = self.of("forecasters")[0]
        accuracy = f"accuracy {numbers.percent(own['accuracy'])}"
        return " · ".join((self.forecaster, self.basis, counted(own["n"], "event"), accuracy))

    def sentence(self) -> str:
        """Its verdict."""
        return headlines.sentence(self.label, self.deciding)

    def scores(self) -> Table:
        """Each metric against each reference."""
        lines: list[TableRow] = []
        heading = None
        for row in sorted(self.rows, key=lambda row: (list(METRICS).index(row["metric"]), -row["n"])):
            on = f" on {counted(row['n'], 'event')}" if row["n"] != self.of("forecasters")[0]["n"] else ""
            if heading != (heading := f"{metric_title(row['metric'])} {numbers.fixed(row['score'])}{on}"):
                lines.append(Subheading(heading))
            lines.append(_score_cells(row))
        return Table(_SCORE_COLUMNS, lines)

    def remarks(self) -> list[Block]:
        """Updates, and how each comparison's two sides differ."""
        own, blocks = self.of("forecasters")[0], list[Block]()
        if own["updated"]:
            first = f"the first had a Brier skill of {numbers.percent(own['first_skill'])} against "
            first += reference_name(self.deciding[-1]["against"])
            said = f"Forecasts on {counted(own['updated'], 'event')} were updated"
            if not math.isnan(own["first_skill"]):
                said += f"; {first}"
            lead = f" Median lead time: {numbers.hours(own['median_lead_hours'])}."
            blocks.append(Text(f"{said}." + lead * (not math.isnan(own["median_lead_hours"]))))
        for side in self.of("sides"):
            rival = side["against"]
            blocks.append(Text(f"{self.forecaster} and {rival} share {counted(side['shared'], 'event')}.", "heading"))
            sides = [
                (self.forecaster, self.basis, side["median_lead_hours"], side["only_forecaster"]),
                (rival, side["against_basis"], side["against_median_lead_hours"], side["only_against"]),
            ]
            lines = [(who, basis, numbers.hours(lead), f"{alone:,}") for who, basis, lead, alone in sides]
            blocks.append(Table(wrapping("") + left("basis") + right("median lead time", "events left out"), lines))
            blocks += self._differences(rival)
        return blocks

    def _differences(self, rival: str) -> list[Block]:
        rows = [row for row in self.of("differences") if row["against"] == rival]
        if not rows:
            return []
        lines = [
            (
                row["event"],
                row["outcome"],
                *map(numbers.chance, (row["probability"], row["against_probability"])),
                numbers.fixed(row["gain"]),
            )
            for row in rows
        ]
        gain = f"{METRICS[rows[0]['metric']].title} gain"
        return [
            Text("Where they differed most, with the chance each gave to the outcome:"),
            Table(wrapping("event", "outcome", self.forecaster, rival) + right(gain), lines),
        ]

    def grouped_by(self) -> str:
        """What the groups are."""
        settings = self.found.about.settings
        return (
            "in consecutive blocks of events"
            if settings["grouped"] == "blocks"
            else f"by {' and '.join(settings['by'])}"
        )

    def groups(self) -> pd.DataFrame:
        """Its groups, each with a `label`."""
        mine = self.found.groups.iloc[self._index.groups()[tuple(self.main[name] for name in _ROW_KEY)]]
        labels = [
            ", ".join(values) for values in zip(*(mine[column].tolist() for column in self.found.keys), strict=True)
        ]
        blocks = self.found.about.settings["grouped"] == "blocks"
        return mine[["n", "score", "reference", "skill", "skill_low", "skill_high"]].assign(
            label=[f"block {x}" for x in labels] if blocks else labels
        )

    def group_grid(self, most: int) -> Table:
        """Skill in each group, with a picture of its interval."""
        rows = self.groups().head(most).to_dict("records")
        ends = [row[name] for row in rows for name in ("skill", "skill_low", "skill_high") if math.isfinite(row[name])]
        axis = max(min([0, *ends]), -2), max([0, *ends])
        room = min(max(36 - max(len(row["label"]) for row in rows), 14), 30)
        lines = [
            (
                row["label"],
                f"{row['n']:,}",
                numbers.fixed(row["score"]),
                numbers.percent(row["skill"]),
                numbers.span(row["skill_low"], row["skill_high"]),
                numbers.bar(row["skill"], row["skill_low"], row["skill_high"], axis, 0, room),
            )
            for row in rows
        ]
        return Table(wrapping("group") + right("n", "score", "skill", "95% interval") + picture(), lines)

    def spread(self) -> str:
        """The spread across groups, beside luck's."""
        row = next(row for row in self.of("spread") if all(row[name] == self.main[name] for name in _ROW_KEY))
        if row["groups"] < 2:
            return "There are too few events or groups for a spread."
        said = f"Ahead in {row['ahead']:,} of {row['groups']:,} groups."
        if not math.isfinite(row["sd"]) or not math.isfinite(row["luck_sd"]):
            return said
        said += f" Spread {numbers.points(row['sd'])} points; luck alone would give {numbers.points(row['luck_sd'])}"
        if math.isnan(row["p_value"]):
            return said + "."
        return said + (
            ". The groups differ." if row["p_value"] < SIGNIFICANCE else ": no more spread than luck would give."
        )


def verdict_of(row: Row) -> str:
    """A row's verdict, if it has one."""
    return row["verdict"] if isinstance(row["verdict"], str) else ""


def _score_cells(row: Row) -> list[str]:
    return [
        reference_name(row["against"]),
        numbers.fixed(row["reference"]),
        numbers.give_or_take(row["gain"], row["gain_high"]),
        numbers.percent(row["skill"]),
        numbers.span(row["skill_low"], row["skill_high"]),
        verdict_of(row),
    ]


def headline_scores(some: Sequence[Entrant]) -> Table:
    """For each entrant, the rows that its verdict rests on."""
    lines: list[TableRow] = []
    for each in some:
        score = f"{METRICS[each.main['metric']].title} {numbers.fixed(each.main['score'])}"
        lines.append(Subheading(f"{each.label}: {score} on {counted(each.main['n'], 'event')}"))
        lines += map(_score_cells, each.deciding)
    return Table(_SCORE_COLUMNS, lines)


def entrants(found: Findings) -> list[Entrant]:
    """Everyone with a score."""
    index = _Index(found)
    return [Entrant(found, index, label, rows) for label, rows in labelled(found.scores).items()]
