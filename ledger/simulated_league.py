"""Simulate a league's season, for the demo. Its town, teams and players are made up.

The season is played through the same operations as a real one, on a clock that starts some weeks ago.
"""

import math
import random
from collections.abc import Sequence
from contextlib import closing
from dataclasses import dataclass, replace
from pathlib import Path
from statistics import NormalDist
from typing import NamedTuple

from ledger.core import names, times
from ledger.core.access import Actor
from ledger.feedback import Feedback
from ledger.operations import amending, members, record
from ledger.store.backend import Session
from ledger.store.sqlite import Sqlite
from ledger.store.store import Store

VIEWER = "simulated-you"
"""The organiser, as whom the demo signs in. Every page of a site that it hosts says that it is simulated."""
MEMBER = "fox"

_SEED = 5
_RESOLVED_WEEKS = 12
_WEEK_OF_THE_SLIP = 9
"""One of its results is corrected, so that the audit has something to show."""
_WEEK = 7 * times.DAY
_MINUTE = 60 * times.SECOND
_OPEN_FOR = 6 * times.DAY
_TEAMS = ("Mockford", "Dummerton", "Sham Vale", "Pretend Park")
_YES_OR_NO = (
    ("weather", "Will it rain in Mockford on Saturday"),
    ("weather", "Will there be frost in Sham Vale"),
    ("travel", "Will the Monday ferry leave on time"),
    ("travel", "Will the ring road be shut"),
    ("town", "Will the quiz night sell out"),
    ("town", "Will the council meeting overrun"),
)


class Player(NamedTuple):
    """`noise` blurs what they see of a question, `boldness` above 1 overstates it, and `turnout` is a chance."""

    name: str
    noise: float
    boldness: float
    turnout: float


_PLAYERS = (
    Player(VIEWER, noise=0.5, boldness=1.15, turnout=1),
    Player("owl", noise=0.15, boldness=1, turnout=1),
    Player(MEMBER, noise=0.9, boldness=0.8, turnout=0.95),
    Player("tortoise", noise=0.5, boldness=0.35, turnout=0.9),
    Player("peacock", noise=1.2, boldness=1.9, turnout=0.85),
)


@dataclass(frozen=True)
class _Question:
    """`strengths` are the logarithms of its outcomes' true chances, or for a number, its true mean."""

    name: str
    topic: str
    outcomes: tuple[str, ...]
    strengths: tuple[float, ...]


_RUNNERS_SPREAD = 25
"""The standard deviation of the weekly number about its true mean."""


class _ScratchFile(Sqlite):
    """A file whose clock is set by hand. It can be made again, so commits do not wait for the disk."""

    now = 0

    def clock(self, session: Session) -> int:
        return self.now

    def prepare(self, session: Session) -> None:
        session.rows("PRAGMA synchronous=OFF")


def simulate(path: Path, now: int) -> dict[str, str]:
    """Create a ledger that holds a season up to the instant `now`, and return the members' secrets by name."""
    with closing(Store(path, Feedback())) as store:
        store.backend = scratch = _ScratchFile(path, store.feedback)
        return _Season(store, scratch).play(now)


class _Season:
    def __init__(self, store: Store, scratch: _ScratchFile) -> None:
        self._store, self._scratch = store, scratch
        self._random = random.Random(_SEED)
        self._organiser = Actor(VIEWER, "organiser")

    def play(self, now: int) -> dict[str, str]:
        """Play the resolved weeks, one that still lacks some results, and the start of one that is open."""
        last_start = now - now % times.DAY - 36 * times.HOUR
        first_start = last_start - (_RESOLVED_WEEKS + 1) * _WEEK
        self._scratch.now = first_start - times.DAY
        secrets = {player.name: self._invite(player.name) for player in _PLAYERS if player.name != VIEWER}
        for week in range(1, _RESOLVED_WEEKS + 2):
            start = first_start + (week - 1) * _WEEK
            questions = self._ask(week, start)
            self._forecast(questions, start, _PLAYERS)
            self._update(questions, start)
            decided = questions if week <= _RESOLVED_WEEKS else questions[1:-2]
            self._resolve(decided, start, with_a_slip=week == _WEEK_OF_THE_SLIP)
        questions = self._ask(_RESOLVED_WEEKS + 2, last_start)
        self._forecast(questions[:2], last_start, _PLAYERS[:3])
        self._forecast(questions[2:], last_start + times.DAY, [_PLAYERS[1], _PLAYERS[4]])
        return secrets

    def _invite(self, name: str) -> str:
        return members.invite(self._store, self._organiser, members.InviteRequest(name)).token

    def _wait_until(self, instant: int) -> None:
        """Move the clock to an instant, or on by a minute if it is past that."""
        self._scratch.now = max(self._scratch.now + _MINUTE, instant)

    def _ask(self, week: int, start: int) -> list[_Question]:
        draw, when = self._random.gauss, f"in simulated week {week}"
        questions = [_Question(f"{text} {when}?", topic, names.YES_NO, (draw(0, 1.6), 0)) for topic, text in _YES_OR_NO]
        home, away = self._random.sample(_TEAMS, 2)
        lead = draw(0.2, 0.9)
        questions += [
            _Question(f"Who wins {home} v {away} {when}?", "football", (home, "draw", away), (lead, -0.2, -lead)),
            _Question(f"How many people will join the fun run {when}?", "town", (), (draw(200, 40),)),
        ]
        for question in questions:
            self._wait_until(start)
            request = record.AskRequest(
                event=question.name,
                outcomes=question.outcomes or "number",
                ordered=len(question.outcomes) > 2,
                unit=None if question.outcomes else "runners",
                closes=times.utc(start + _OPEN_FOR),
                tag={"topic": question.topic},
            )
            record.ask(self._store, self._organiser, request)
        return questions

    def _forecast(self, questions: list[_Question], start: int, players: Sequence[Player]) -> None:
        for turn, player in enumerate(self._random.sample(players, len(players))):
            self._wait_until(start + (1 + 4 * turn) * times.HOUR)
            answered = [question for question in questions if self._random.random() < player.turnout]
            self._add(player, answered)

    def _update(self, questions: list[_Question], start: int) -> None:
        """Let some players look again, twice, at the week's first question and its match, and see them better."""
        for day in (2, 4):
            for turn, player in enumerate(self._random.sample(_PLAYERS, 3)):
                self._wait_until(start + day * times.DAY + 5 * turn * times.HOUR)
                self._add(player._replace(noise=player.noise * 0.7), [questions[self._random.choice((0, -2))]])

    def _add(self, player: Player, questions: list[_Question]) -> None:
        for question in questions:
            request = record.AddRequest(event=question.name, probability=self._belief(player, question))
            record.add(self._store, Actor(player.name, "member"), request)

    def _belief(self, player: Player, question: _Question) -> str | dict[str, float]:
        """Return a range, or chances in whole percentages."""
        if not question.outcomes:
            middle = self._random.gauss(question.strengths[0], player.noise * _RUNNERS_SPREAD)
            reach = NormalDist().inv_cdf(0.9) * _RUNNERS_SPREAD / player.boldness
            return "..".join(str(max(round(value), 0)) for value in (middle - reach, middle, middle + reach))
        blur = player.noise / math.sqrt(2)
        weights = [math.exp(player.boldness * self._random.gauss(strength, blur)) for strength in question.strengths]
        percentages = [max(round(100 * weight / sum(weights)), 2) for weight in weights]
        percentages[percentages.index(max(percentages))] += 100 - sum(percentages)
        return {label: percentage / 100 for label, percentage in zip(question.outcomes, percentages, strict=True)}

    def _resolve(self, questions: list[_Question], start: int, *, with_a_slip: bool) -> None:
        for question in questions:
            self._wait_until(start + _OPEN_FOR + 6 * times.HOUR)
            request = amending.ResolveRequest(question.name, self._outcome(question))
            if with_a_slip and question is questions[0]:
                slip = replace(request, outcome="no" if request.outcome == "yes" else "yes")
                amending.resolve(self._store, self._organiser, slip)
                self._wait_until(self._scratch.now + times.HOUR)
                request = replace(request, correct=True, reason="Tapped the wrong answer")
            amending.resolve(self._store, self._organiser, request)

    def _outcome(self, question: _Question) -> str | int:
        if not question.outcomes:
            return round(self._random.gauss(question.strengths[0], _RUNNERS_SPREAD))
        return self._random.choices(question.outcomes, [math.exp(strength) for strength in question.strengths])[0]
