"""Put every breakdown of a skill report in its JSON and CSV."""

from dataclasses import replace

import pandas as pd

from ledger.analysis.grouping import BY
from ledger.render.formats.document import Document
from ledger.reports.skill import Breakdown, SkillReport


def with_breakdowns(document: Document, report: SkillReport) -> Document:
    """Add the tables `each` and `each_spread`, and have the default CSV follow the scores with the groups asked for."""

    def scores_and_groups() -> pd.DataFrame:
        asked = [breakdown for breakdown in report.breakdowns if breakdown.how == BY]
        if not asked:
            return report.scores
        keys = [column for breakdown in asked for column in breakdown.group_keys]
        rates = ["mean_forecast", "observed"]
        columns = list(dict.fromkeys(["forecaster", "basis", *keys, *report.scores, *rates]))
        return pd.concat([report.scores, *(breakdown.groups for breakdown in asked)], ignore_index=True)[columns]

    tables = dict(document.tables)
    if report.meta.settings["each"]:
        single = [breakdown for breakdown in report.breakdowns if len(breakdown.keys) == 1]
        tables["each"] = pd.concat(map(_long_groups, single), ignore_index=True)
        tables["each_spread"] = pd.concat(map(_long_spread, single), ignore_index=True)
    return replace(document, tables=tables, json_group_keys=report.group_keys, default_csv=scores_and_groups)


def _long_groups(breakdown: Breakdown) -> pd.DataFrame:
    groups = breakdown.groups.rename(columns=dict.fromkeys(breakdown.group_keys, "value"))
    groups.insert(2, "key", breakdown.keys[0])
    return groups


def _long_spread(breakdown: Breakdown) -> pd.DataFrame:
    spread = breakdown.spread.assign(overlap=breakdown.overlap)
    spread.insert(2, "key", breakdown.keys[0])
    return spread
