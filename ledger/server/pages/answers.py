"""The fields in which a question is answered: fill them from a forecast, and read what was typed in them."""

import re
import unicodedata
from collections.abc import Mapping
from dataclasses import dataclass, field
from decimal import Decimal

from ledger.core import kinds, names
from ledger.errors import InvalidInput
from ledger.operations.record import AddRequest
from ledger.parsing import probabilities
from ledger.reports.questions import OwnForecast, Question

RANGE_LEVELS = {"low": 0.1, "median": 0.5, "high": 0.9}

_QUESTION_FIELD = re.compile(r"q(?P<number>[0-9]{1,15})-")
_GROUPED = re.compile(r"[+-]?[1-9][0-9]{0,2}(?P<mark>[, ])[0-9]{3}(?:(?P=mark)[0-9]{3})*(?:[.,][0-9]*)?")
_COMMA_OR_THOUSANDS = re.compile(r"[+-]?[1-9][0-9]{0,2},[0-9]{3}")
_SEPARATOR = "|"


@dataclass
class Answer:
    """One question's part of the form. `texts` has each field's content by its key, and `shown` what it began with.

    The keys are the places of the outcomes, of which yes/no has only the first, or those of RANGE_LEVELS.
    """

    question: Question
    texts: dict[str, str]
    shown: str
    note: str = ""
    error: str = ""
    wrong_keys: list[str] = field(default_factory=list)

    @classmethod
    def offered(cls, question: Question) -> "Answer":
        """Return the fields as they are first shown: with the reader's latest forecast, if it fits them."""
        texts = dict.fromkeys(_keys(question), "") | (_texts_of(question, question.own) if question.own else {})
        return cls(question, texts, _SEPARATOR.join(texts.values()))

    @classmethod
    def typed(cls, question: Question, form: Mapping[str, str]) -> "Answer":
        """Return the fields as they were sent."""
        prefix = f"q{question.number}-"
        texts = {key: form.get(prefix + key, "").strip() for key in _keys(question)}
        note = form.get(prefix + "note", "").replace("\r\n", "\n").strip()
        return cls(question, texts, form.get(prefix + "shown", ""), note)

    @property
    def has_forecast(self) -> bool:
        """Whether the fields were changed and are not blank, so that a stale page undoes no later forecast."""
        return any(self.texts.values()) and _SEPARATOR.join(self.texts.values()) != self.shown

    @property
    def has_note(self) -> bool:
        """Whether there is a note, other than the last one over again."""
        return self.note not in ("", self.question.last_note)

    def is_recorded(self) -> bool:
        """Return whether the fields say the same as the reader's latest forecast."""
        try:
            return bool(self.request().probability == self.offered(self.question).request().probability)
        except InvalidInput:
            return False

    def request(self) -> AddRequest:
        """Read the fields as a forecast. It names the question by its handle, so it can never create one."""
        outcomes = self.question.outcomes
        if not outcomes:
            forecast: str | dict[str, str] = self._range()
        else:
            forecast = self._chance("0") if outcomes == names.YES_NO else self._chances()
        return AddRequest(event=f"@{self.question.number}", probability=forecast, note=self.note)

    def _chance(self, key: str) -> str:
        try:
            return read_percentage(self.texts[key])
        except InvalidInput:
            self.wrong_keys = [key]
            raise

    def _chances(self) -> dict[str, str]:
        """A blank is 0%, which the total allows only if the others leave nothing."""
        chances = [self._chance(key) if text else "0.0" for key, text in self.texts.items()]
        total, blank = sum(map(Decimal, chances), Decimal()), [key for key, text in self.texts.items() if not text]
        if not kinds.adds_up_to_1(float(total), len(chances)) or (blank and total < 1):
            self.wrong_keys = blank if blank and total < 1 else list(self.texts)
            hint = f"{'Give out' if total < 1 else 'Take away'} {percentage_text(float(abs(1 - total)))}%."
            raise InvalidInput(f"These add up to {percentage_text(float(total))}%, not 100%.", hint)
        return dict(zip(self.question.outcomes, chances, strict=True))

    def _range(self) -> str:
        values = {}
        for key, text in self.texts.items():
            self.wrong_keys = [key]
            if text:
                values[key] = read_number(text)
            elif key != "median":
                raise InvalidInput("A range needs both a low and a high end.")
        self.wrong_keys = list(values)
        if values["low"] > values["high"]:
            raise InvalidInput("The low end is above the high end.")
        if list(values.values()) != sorted(values.values()):
            self.wrong_keys = ["median"]
            raise InvalidInput("The best guess must lie between the low and the high end.")
        self.wrong_keys = []
        return "..".join(map(kinds.stored_number, values.values()))


def question_numbers(form: Mapping[str, str]) -> list[int]:
    """Return the numbers of the questions that a form has fields for, in its order."""
    return list(dict.fromkeys(int(match["number"]) for match in map(_QUESTION_FIELD.match, form) if match))


def read_percentage(typed: str) -> str:
    """Read a field that is labelled as a percentage, so that 0,5 is half of one per cent. Return a probability."""
    text = unicodedata.normalize("NFKC", typed).strip()
    try:
        if probabilities.is_one_in(text):
            return probabilities.labels_and_values(text, odds=False)[1]
        return probabilities.probability(text, percent=True)
    except InvalidInput:
        raise InvalidInput(f"“{typed[:40]}” is not a percentage.", "Write a number from 0 to 100, like 70.") from None


def read_number(typed: str) -> float:
    """Read a number that may have a decimal comma or grouped thousands. 1,200 is refused, as it could be either."""
    text = unicodedata.normalize("NFKC", typed).strip().replace("\N{MINUS SIGN}", "-")
    if _COMMA_OR_THOUSANDS.fullmatch(text):
        whole, decimal = text.replace(",", ""), float(text.replace(",", "."))
        raise InvalidInput(f"“{typed}” could be {whole} or {decimal:g}.", "Write the one that you mean.")
    if grouped := _GROUPED.fullmatch(text):
        text = text.replace(grouped["mark"], "")
    try:
        return kinds.typed_number(text.replace(",", "."))
    except InvalidInput:
        raise InvalidInput(f"“{typed[:40]}” is not a number.", "Write it like 12 or -0.5, with no unit.") from None


def percentage_text(probability: float) -> str:
    """Return a probability as it would be typed in a field for a percentage."""
    return f"{(Decimal(f'{probability:.15g}') * 100).normalize():f}"


def _keys(question: Question) -> list[str]:
    if not question.outcomes:
        return list(RANGE_LEVELS)
    return ["0"] if question.outcomes == names.YES_NO else [str(place) for place in range(len(question.outcomes))]


def _texts_of(question: Question, forecast: OwnForecast) -> dict[str, str]:
    if question.outcomes:
        labels, chances = tuple(forecast.probabilities), list(forecast.probabilities.values())
        order = names.arrangement(labels, question.outcomes) or ()
        return {key: percentage_text(chances[place]) for key, place in zip(_keys(question), order, strict=False)}
    quantiles = forecast.quantiles
    texts = {key: kinds.stored_number(quantiles[level]) for key, level in RANGE_LEVELS.items() if level in quantiles}
    return texts if {"low", "high"} <= texts.keys() else {}
