"""What `verify` and `bundle` print."""

from ledger.proof.bundle import Bundle
from ledger.proof.verify import Verification
from ledger.render.formats.blocks import MAX_ROWS, Block, Text, truncation_note
from ledger.render.views import audit, common, receipts
from ledger.wording import counted


def verification(result: Verification) -> list[Block]:
    """Describe a verification: its findings if it failed, or else what it proves and what it does not."""
    if result.checkpoint is None:
        shown = result.findings[: 4 * MAX_ROWS]
        return [
            Text(f"Verification failed, with {counted(len(result.findings), 'finding')}.", "lead"),
            *(Text(f"- {finding}") for finding in shown),
            *truncation_note(len(shown), len(result.findings), "--format json lists all."),
        ]
    lines = []
    if result.excerpt:
        lines.append("This bundle shows that these entries existed. It cannot show that they are all there were.")
    if result.checkpoints:
        lines.append(f"It matches {counted(result.checkpoints, 'checkpoint')} that you gave.")
        if result.pinned < result.checkpoint.size:
            covered = f"the first {result.pinned:,} of the ledger's {result.checkpoint.size:,} entries"
            lines.append(f"That covers {covered}. Later ones could have been rewritten.")
    else:
        lines.append("Without a --checkpoint kept elsewhere, a history rewritten whole or cut short would also pass.")
    if result.tokens:
        signed = "signed under your roots" if result.trusted else "intact; pass --trust ROOTS.pem to check who signed"
        lines.append(f"{counted(result.tokens, 'timestamp token')}: {signed}.")
    return [
        Text(f"Verified {counted(result.entries, 'entry', 'entries')}: the hashes match and the rules hold.", "lead"),
        *map(Text, lines),
        Text(common.stamp_counts(result.stamped, result.unstamped)),
        *(_forecasts(result) if result.excerpt else []),
        Text("After the fact", "heading"),
        *audit.summary(result.audit),
        *([Text("`ledger audit` gives the reasons, and the effect on skill.")] if result.audit else []),
        Text("Checkpoint", "heading"),
        *(Text(line, "command") for line in str(result.checkpoint).split()),
    ]


def _forecasts(result: Verification) -> list[Block]:
    shown = result.forecasts[:MAX_ROWS]
    return [
        Text("Forecasts that your checkpoint covers" if result.pinned else "Forecasts", "heading"),
        receipts.forecast_table(shown) if shown else Text("None."),
        *truncation_note(len(shown), len(result.forecasts), "--format json lists all."),
    ]


def bundled(result: Bundle) -> list[Block]:
    """Describe what went into a bundle."""
    notes = counted(result.notes, "private note") if result.notes else "no private notes"
    entries, tokens = counted(result.entries, "entry", "entries"), counted(result.tokens, "token")
    return [Text(f"Wrote {entries}, {tokens} and {notes} to {result.path}")]
