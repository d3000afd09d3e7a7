"""Say "question" where the reports say "event", and leave users' own text as it is."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import cached_property
from html import escape, unescape
from typing import TYPE_CHECKING

import numpy as np

from ledger.render.formats.blocks import Linked, Table, Text
from ledger.render.formats.html import Charts, DotPlot, Folded, PageBlock

if TYPE_CHECKING:
    from ledger.analysis.dataset import Dataset

_WORD = re.compile(r"\b(?P<article>[Aa]n )?(?P<initial>[Ee])vent(?P<plural>s?)\b")
_TEXT_WITH_WORD = re.compile(r"(?<=>)[^<>]*vent[^<>]*(?=<)")
_QUOTED = re.compile(r'"[^"]*"')


class Rewording:
    """Rewords sentences in which a dataset's names may stand. What is in quotation marks is never changed."""

    def __init__(self, dataset: "Dataset") -> None:
        self._dataset = dataset

    def sentence(self, text: str) -> str:
        """Return text with each of the reports' own uses of the word replaced."""
        if not _WORD.search(text):
            return text
        kept = [match.span() for match in _QUOTED.finditer(text)]
        for name in (name for name in self._names_with_word if name in text):
            kept += [match.span() for match in re.finditer(re.escape(name), text)]

        def reworded(word: re.Match[str]) -> str:
            if any(start <= word.start("initial") and word.end() <= end for start, end in kept):
                return word[0]
            article = f"{word['article'][0]} " if word["article"] else ""
            return f"{article}{'Q' if word['initial'] == 'E' else 'q'}uestion{word['plural']}"

        return _WORD.sub(reworded, text)

    def blocks(self, blocks: Iterable[PageBlock]) -> list[PageBlock]:
        """Return blocks reworded. The cells of tables hold users' text, and stay."""
        return [self._block(block) for block in blocks]

    def _block(self, block: PageBlock) -> PageBlock:
        if isinstance(block, Text):
            return replace(block, text=self.sentence(block.text))
        if isinstance(block, Folded):
            return replace(block, blocks=self.blocks(block.blocks))
        if isinstance(block, Charts):
            panels = [replace(panel, svg=_TEXT_WITH_WORD.sub(self._drawn_text, panel.svg)) for panel in block.panels]
            return replace(block, panels=panels)
        if isinstance(block, DotPlot):
            rows = [row._replace(cells=[self._label(row.cells[0]), *row.cells[1:]]) for row in block.rows]
            block = replace(block, rows=rows)
        if isinstance(block, Table | DotPlot):
            return replace(block, columns=[replace(one, title=self.sentence(one.title)) for one in block.columns])
        return block

    def _drawn_text(self, text: re.Match[str]) -> str:
        return escape(self.sentence(unescape(text[0])))

    def _label(self, cell: str) -> str:
        """Reword a group's label, such as "events 1–20", and keep its link."""
        return Linked(self.sentence(cell), cell.target) if isinstance(cell, Linked) else self.sentence(cell)

    @cached_property
    def _names_with_word(self) -> set[str]:
        return {name for name in self._names() if "vent" in name and _WORD.search(name)}

    def _names(self) -> Iterator[str]:
        """All of the users' text that a report's sentence can hold without quotation marks."""
        dataset, events = self._dataset, self._dataset.events
        yield from dataset.forecasts.names
        yield from dataset.event_texts(np.flatnonzero(events.is_active))
        yield from (*events.series.values, *events.cluster.values, *events.labels.names)
        yield from (text for tags in events.tags.values for tag in tags for text in tag)
