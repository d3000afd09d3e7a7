"""What `verify` and `bundle` say."""

from ledger.proof.bundle import Bundle
from ledger.proof.verify import Verification
from ledger.render.formats.blocks import LINES, Block, Text, truncation_note
from ledger.render.views import audit
from ledger.render.views.account import vouched
from ledger.wording import counted


def verification(result: Verification) -> list[Block]:
    """Every finding, or else what was shown and what was not."""
    if result.checkpoint is None:
        shown = result.findings[: 4 * LINES]
        lead = Text(f"Verification failed, with {counted(len(result.findings), 'finding')}.", "lead")
        return [
            lead,
            *(Text(f"- {each}") for each in shown),
            *truncation_note(len(shown), len(result.findings), "--format json lists all."),
        ]
    said = []
    if result.excerpt:
        said.append("This bundle shows that these entries existed. It cannot show that they are all there were.")
    if result.checkpoints:
        said.append(f"It matches {counted(result.checkpoints, 'checkpoint')} that you gave.")
    else:
        said.append("Without a --checkpoint kept elsewhere, a history rewritten whole or cut short would also pass.")
    if result.tokens:
        signed = "signed under your roots" if result.trusted else "intact; pass --trust ROOTS.pem to check who signed"
        said.append(f"{counted(result.tokens, 'timestamp token')}: {signed}.")
    said.append(vouched(result.stamped, result.unstamped))
    lead = Text(f"Verified {counted(result.entries, 'entry', 'entries')}: the hashes match and the rules hold.", "lead")
    return [
        lead,
        *map(Text, said),
        Text("After the fact", "heading"),
        *audit.summary(result.audit),
        *([Text("`ledger audit` gives the reasons, and the effect on skill.")] if result.audit else []),
        Text("Checkpoint", "heading"),
        *(Text(line, "command") for line in str(result.checkpoint).split()),
    ]


def bundled(result: Bundle) -> list[Block]:
    """What went into a bundle."""
    notes = counted(result.notes, "private note") if result.notes else "no private notes"
    entries, tokens = counted(result.entries, "entry", "entries"), counted(result.tokens, "token")
    return [Text(f"Wrote {entries}, {tokens} and {notes} to {result.path}")]
