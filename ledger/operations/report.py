"""Score a ledger. Each operation loads a dataset, selects from it, and hands the selection to one report.

pandas and scipy are imported inside the operations, so that on a large ledger they load while the database works.
"""

import math
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from importlib import import_module
from typing import TYPE_CHECKING, Protocol

from ledger.analysis.dataset import Dataset
from ledger.analysis.options import Names, ReportOptions, distinct_names
from ledger.analysis.record import StoredRecord, read_record
from ledger.analysis.select import Selection, select_by_kind
from ledger.analysis.sources import FREQUENCY, UNIFORM
from ledger.core import names
from ledger.core.access import Actor
from ledger.errors import InvalidInput, command, option
from ledger.operations.lookup import reading, row_limit
from ledger.parsing import probabilities
from ledger.parsing.times import TimeReader, When
from ledger.parsing.values import one_of
from ledger.reports.meta import comparing_metric, report_metric, with_joined_meta, with_meta
from ledger.scoring.metrics import ALL_METRICS, LOG_WIS, Metric
from ledger.store import rows
from ledger.store.reader import Reader
from ledger.store.store import Store
from ledger.wording import counted, quoted

if TYPE_CHECKING:
    import pandas as pd

    from ledger.reports.accuracy import AccuracyReport
    from ledger.reports.audit_table import AuditReport
    from ledger.reports.calibration import CalibrationReport
    from ledger.reports.check import Check
    from ledger.reports.skill import SkillReport

_LARGE_LEDGER = 100_000
_KINDS = {False: "forecasts of chances", True: "forecasts of numbers"}
"""By `is_numeric`."""


@dataclass(frozen=True, kw_only=True)
class MetricRequest(ReportOptions):
    """The options of a report that leads with one metric."""

    metric: str | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.metric:
            one_of(option("metric"), self.metric, list(ALL_METRICS))


@dataclass(frozen=True, kw_only=True)
class RankRequest(MetricRequest):
    """The options of `rank`."""

    min_events: int | None = None
    missing: str | None = None


@dataclass(frozen=True, kw_only=True)
class MissesRequest(MetricRequest):
    """The options of `misses`."""

    limit: int | None = 10


@dataclass(frozen=True, kw_only=True)
class AuditRequest(MetricRequest):
    """The options of a report that has references."""

    against: Names = None


@dataclass(frozen=True, kw_only=True)
class SkillRequest(AuditRequest):
    """The options of `report` and `compare`."""

    by: Names = None
    each: Names = None


@dataclass(frozen=True, kw_only=True)
class CheckRequest(AuditRequest):
    """The options of `check`."""

    by: Names = None
    min_skill: float | str = 0
    min_events: int | None = None
    min_coverage: float | str = 0
    require: str | None = None


@dataclass(frozen=True, kw_only=True)
class GroupedRequest(ReportOptions):
    """The options of `calibration`."""

    by: Names = None


@dataclass(frozen=True, kw_only=True)
class AccuracyRequest(GroupedRequest):
    """The options of `accuracy`."""

    threshold: float | str = 0.5
    positive: str | None = None


def stored_record(store: Store, actor: Actor, as_of: When | None = None) -> StoredRecord:
    """Read all that an actor's reports need, as the ledger stands or as it stood at an earlier time."""
    with reading(store, actor) as reader, ThreadPoolExecutor(1) as meanwhile:
        if reader.head.size > _LARGE_LEDGER:
            meanwhile.submit(import_module, "ledger.reports.skill")
        return read_record(_as_of(reader, as_of) if as_of else reader)


class RecordSource(Protocol):
    """A served ledger, which its client passes to a report in place of the store."""

    def stored_record(self, as_of: When | None) -> StoredRecord: ...


def load_dataset(store: Store | RecordSource, actor: Actor, as_of: When | None = None) -> Dataset:
    """The dataset from which every report here is made. No report reads the store otherwise."""
    if not isinstance(store, Store):
        return Dataset(store.stored_record(as_of))
    record = stored_record(store, actor, as_of)
    with rows.decoding(store.backend.name):
        return Dataset(record)


def report(store: Store, actor: Actor, request: AuditRequest) -> "SkillReport":
    """Measure skill against baselines or forecasters."""
    return report_of(load_dataset(store, actor, request.as_of), request)


def report_of(dataset: Dataset, request: AuditRequest) -> "SkillReport":
    """The same report, of a dataset that is loaded already."""
    against = references(request)
    selections = select_from(dataset, request, against)
    from ledger.reports.skill import joined, skill_report

    by = distinct_names(request.by) if isinstance(request, SkillRequest | CheckRequest) else ()
    each = distinct_names(request.each) if isinstance(request, SkillRequest) else ()
    judge_groups = bool(by) and isinstance(request, CheckRequest)
    reports = [
        skill_report(selection, report_metric(selection, request.metric), by, against, each, judge_groups=judge_groups)
        for selection in selections
    ]
    return joined(reports)


def references(request: AuditRequest) -> Sequence[str]:
    """What a report measures skill against: by default, both baselines."""
    return distinct_names(request.against) or (UNIFORM, FREQUENCY)


def compare(store: Store, actor: Actor, request: SkillRequest, a: str, b: str) -> "SkillReport":
    """Measure one forecaster against another, on the events that they share."""
    if names.normalize(a) == names.normalize(b) or request.as_:
        hint = f"For more, use {command('report', against='C')}, naming each with {option('as_')}."
        raise InvalidInput("A comparison is of two different forecasters.", hint)
    return report(store, actor, replace(request, as_=a, against=b))


def check(store: Store, actor: Actor, request: CheckRequest) -> "Check":
    """Hold skill, and the evidence for it, to a minimum."""
    from ledger.reports import check

    min_skill, _ = probabilities.number(str(request.min_skill)) or (math.nan, "")
    if not min_skill <= 1:
        raise InvalidInput(
            f"{quoted(request.min_skill)} is not a skill, which is at most 1.", "Write it like 0.05 or 5%."
        )
    if request.pick == "all":
        raise InvalidInput(
            f"{option('pick', 'all')} cannot pass a check, since a forecaster chooses how often to update.",
            f"Use {option('pick', 'time')} to count every update.",
        )
    _refuse_negative(request.min_events)
    min_coverage = float(probabilities.probability(str(request.min_coverage)))
    require = one_of(option("require"), request.require, (None, *check.REQUIREMENTS))
    skill = report(store, actor, request)
    needs_numbers = bool(request.metric and ALL_METRICS[request.metric].is_numeric)
    return check.check(skill, check.Gate(min_skill, request.min_events, min_coverage, require, needs_numbers))


def audit(store: Store, actor: Actor, request: AuditRequest) -> "AuditReport":
    """List what was set aside, entered or changed after the fact."""
    skill = report(store, actor, request)
    from ledger.reports.audit_table import audit_report

    return audit_report(skill)


def rank(store: Store, actor: Actor, request: RankRequest) -> "pd.DataFrame":
    """Rank forecasters, allowing for the events that each answered."""
    _refuse_negative(request.min_events)
    one_of(option("missing"), request.missing, (None, UNIFORM))
    selection, notes = _one_kind(_select(store, actor, request), request)
    return ranking_of(selection, request, notes)


def ranking_of(selection: Selection, request: RankRequest, notes: Sequence[str] = ()) -> "pd.DataFrame":
    """The table of `rank` for one kind of event."""
    from ledger.reports.ranking import leaderboard, level_notes

    if request.missing and selection.is_numeric:
        raise InvalidInput("Numbers have no equal chances to fill in.", f"Leave out {option('missing')}.")
    metric = _listing_metric(selection, request)
    table = leaderboard(selection, metric, min_events=request.min_events, missing=request.missing)
    return with_meta(table, selection, metric, [*notes, *level_notes(selection)])


def misses(store: Store, actor: Actor, request: MissesRequest) -> "pd.DataFrame":
    """List the forecasts that cost most."""
    selection, notes = _one_kind(_select(store, actor, request), request)
    from ledger.reports import losses

    metric = _listing_metric(selection, request)
    return with_meta(losses.misses(selection, metric, row_limit(request.limit)), selection, metric, notes)


def losses(store: Store, actor: Actor, request: ReportOptions) -> "pd.DataFrame":
    """List every scored forecast with its losses."""
    selections = _select(store, actor, request)
    from ledger.reports.frames import stacked
    from ledger.reports.losses import loss_table

    return with_joined_meta(stacked([loss_table(selection, selection.table) for selection in selections]), selections)


def forecasts(store: Store, actor: Actor, request: ReportOptions) -> "pd.DataFrame":
    """List every forecast that stands, scored or not."""
    selections = _select(store, actor, request)
    from ledger.reports.forecasts import forecast_table, joined_forecasts

    return with_joined_meta(joined_forecasts([forecast_table(selection) for selection in selections]), selections)


def calibration(store: Store, actor: Actor, request: GroupedRequest) -> "CalibrationReport":
    """Test whether the chances mean what they say, and count how often ranges held the outcome."""
    chances, numeric = _both_kinds(_select(store, actor, request))
    from ledger.reports.calibration import calibration_report, with_coverage

    by = distinct_names(request.by)
    result = calibration_report(chances, by)
    return with_coverage(result, chances, numeric, by) if numeric else result


def accuracy(store: Store, actor: Actor, request: AccuracyRequest) -> "AccuracyReport":
    """Take the forecasts as calls, and count those that were right."""
    threshold = float(probabilities.probability(str(request.threshold)))
    chances, numeric = _both_kinds(_select(store, actor, request))
    from ledger.reports.accuracy import accuracy_report

    result = accuracy_report(chances, threshold, request.positive, distinct_names(request.by))
    if not numeric or not len(numeric.table):
        return result
    fact = f"Accuracy does not apply to numbers, so it leaves out {counted(int(numeric.is_scored.sum()), 'event')}."
    if len(chances.table):
        return replace(result, meta=replace(result.meta, notes=[*result.meta.notes, fact]))
    return replace(result, meta=replace(result.meta, why_empty=fact))


def _refuse_negative(min_events: int | None) -> None:
    if min_events is not None and min_events < 0:
        raise InvalidInput(f"{option('min_events')} is negative.", "Give a number of events, or 0 for no minimum.")


def _select(store: Store, actor: Actor, options: ReportOptions) -> list[Selection]:
    return select_from(load_dataset(store, actor, options.as_of), options)


def select_from(dataset: Dataset, options: ReportOptions, against: Sequence[str] = ()) -> list[Selection]:
    """A selection for each kind of event. A metric that was asked for must fit a kind that has something scored."""
    asked = options.metric if isinstance(options, MetricRequest) else None
    metric = ALL_METRICS[asked] if asked else None
    if metric == LOG_WIS:
        options = replace(options, log=True)
    selections = select_by_kind(dataset, options, against)
    scored_kinds = {selection.is_numeric for selection in selections if len(selection.table)}
    if metric and scored_kinds and metric.is_numeric not in scored_kinds:
        message = f"{metric.name} applies only to {_KINDS[metric.is_numeric]}, and none was scored."
        raise InvalidInput(message, f"Leave out {option('metric')}.")
    return selections


def _listing_metric(selection: Selection, request: MetricRequest) -> Metric:
    metric = report_metric(selection, request.metric)
    return metric if request.metric else comparing_metric(selection, metric)


def _one_kind(selections: Sequence[Selection], request: MetricRequest) -> tuple[Selection, list[str]]:
    """The selection for a report that can hold only one kind of event, and a note on any other that it leaves out."""
    scored = [selection for selection in selections if len(selection.table)]
    if len(scored) < 2:
        return selections[0], []
    wants_numbers = ALL_METRICS[request.metric].is_numeric if request.metric else request.log
    chosen, other = reversed(scored) if wants_numbers else scored
    left_out = f"{counted(int(other.is_scored.sum()), 'event')} with {_KINDS[other.is_numeric]}"
    return chosen, [f"This leaves out {left_out}, which the metric {report_metric(other).name} would show."]


def _both_kinds(selections: Sequence[Selection]) -> tuple[Selection, Selection | None]:
    """The selection of chances, even if the ledger has none, and that of numbers if it has any."""
    by_kind = {selection.is_numeric: selection for selection in selections}
    return by_kind.get(False) or Selection(selections[0].dataset, selections[0].options), by_kind.get(True)


def _as_of(reader: Reader, as_of: When) -> Reader:
    """The ledger as it stood at an earlier time. A bare date or a month means its end, or now if that is sooner."""
    calendar = reader.calendar
    time_reader = TimeReader(calendar.zone, calendar.zone)
    start = time_reader.typed(as_of, reader.now, edge="start")
    if calendar.earliest(start) > reader.now:
        raise InvalidInput(f"{option('as_of', calendar.show(start))} is in the future.", "Give a time that has passed.")
    end = time_reader.typed(as_of, reader.now, edge="end")
    return reader.at(min(calendar.latest(end), reader.now))
