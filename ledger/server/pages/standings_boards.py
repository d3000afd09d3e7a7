"""Work out the standings page's contents, as plain text. This runs in the calculator's process."""

from typing import TYPE_CHECKING, Literal, NamedTuple

from ledger.core import names
from ledger.core.access import Actor
from ledger.render.formats import numbers
from ledger.server.pages import question_words
from ledger.store.store import Store

if TYPE_CHECKING:
    import pandas as pd

    from ledger.server.pages.rewording import Rewording

Basis = Literal["live", "history"]


class Place(NamedTuple):
    """A forecaster's row. Ranks compare only within a `division`, and an unranked row has 0 for both.

    `key` is the normalized name, and `error` the adjusted score, if the board is ranked by that.
    """

    rank: int
    division: int
    name: str
    key: str
    points: str
    error: str
    answered: int


class Board(NamedTuple):
    """The standings on one kind of question. A rank needs `min_questions`; unless `by_points`, shared ones.

    With `in_own_units`, each question's error is counted in its own unit, and not against a scale.
    """

    is_numeric: bool
    in_own_units: bool
    headline: str
    places: list[Place]
    questions: int
    metric: str
    by_points: bool
    min_questions: int
    divisions: int
    notes: list[str]


class Boards(NamedTuple):
    """A board for each kind of question with something scored, and the seasons and `KEY=VALUE` tags on offer."""

    boards: list[Board]
    seasons: list[str]
    tags: dict[str, list[str]]
    has_history: bool


def boards(store: Store, actor: Actor, basis: Basis, where: dict[str, str]) -> Boards:
    """Return the standings of one basis, on the questions that have some keys' values."""
    from ledger.operations.standings import standings
    from ledger.server.pages.rewording import Rewording

    result = standings(store, actor, basis, where)
    rewording = Rewording(result.dataset)
    drawn = [_board(table, rewording) for table in result.tables]
    return Boards(drawn, result.choices.seasons, result.choices.values, result.has_history)


def _board(table: "pd.DataFrame", rewording: "Rewording") -> Board:
    from ledger.reports.meta import ReportMeta
    from ledger.reports.ranking import POINTS
    from ledger.scoring.metrics import WIS

    meta, by_points = ReportMeta.from_table(table), table.attrs["ranked_by"] == POINTS
    places = [
        Place(
            rank=row["rank"],
            division=row["rank"] and (1 if by_points else row["set"]),
            name=row["forecaster"],
            key=names.normalize(row["forecaster"]),
            points=question_words.points(row["points"]).removeprefix("+"),
            error=numbers.fixed(row["adjusted"]) if row["rank"] and not by_points else "",
            answered=row["n"],
        )
        for row in table.fillna({"rank": 0}).to_dict("records")
    ]
    return Board(
        is_numeric=meta.metric.is_numeric,
        in_own_units=meta.metric == WIS,
        headline=rewording.sentence(table.attrs["headline"]),
        places=places,
        questions=round(table["n"].iloc[0] / table["answered"].iloc[0]),
        metric=meta.metric.title,
        by_points=by_points,
        min_questions=max(table.attrs["min_events"], 1),
        divisions=max(place.division for place in places),
        notes=[rewording.sentence(note) for note in meta.notes],
    )
