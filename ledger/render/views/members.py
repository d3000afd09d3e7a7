"""What `serve`, `invite`, `revoke` and `members` print."""

from collections.abc import Sequence
from urllib.parse import urlsplit

from ledger.core import times
from ledger.operations.members import Invited, Member, Revoked
from ledger.parsing.addresses import is_loopback
from ledger.render.formats.blocks import Block, Table, Text, left, wrapping


def serving(ledger: str, address: str, host: str, link: str) -> list[Block]:
    """Say that a server has started, and how its host signs in: with `link`, if it may be shown."""
    started = Text(f"Serving {ledger} at {address}. Ctrl-C stops it.")
    if not link:
        return [started, Text("Sign in with your own link. If you have none: ledger invite NAME --role organiser")]
    return [started, Text(f"This link signs in as {host} until then:"), Text(link, "command")]


def invited(receipt: Invited) -> list[Block]:
    """Describe the result of `invite`."""
    role = "an organiser" if receipt.role == "organiser" else "a member"
    replaced = " Their earlier link no longer works." if receipt.replaces else ""
    blocks: list[Block] = [
        Text(f"Invited {receipt.name} as {role}.{replaced} Send this to them alone; it cannot be shown again."),
        Text(receipt.link, "command"),
        Text("For the command line or a program, its last part is their LEDGER_TOKEN.", "note"),
    ]
    if is_loopback(urlsplit(receipt.link).hostname or ""):
        blocks.append(Text("It opens only on this machine. For a group, give the server's address with --url.", "note"))
    return blocks


def revoked(receipt: Revoked) -> list[Block]:
    """Describe the result of `revoke`."""
    if not receipt.new:
        return [Text(f"{receipt.name} was revoked already.")]
    return [Text(f"Revoked {receipt.name}. They are signed out, and their forecasts stay.")]


def member_list(members: Sequence[Member]) -> list[Block]:
    """List the members."""
    if not members:
        return [Text("Nobody can sign in yet."), Text("Invite someone: ledger invite NAME", "advice")]
    rows = [
        (member.name, member.role, times.show(member.invited.replace(second=0)), member.invited_by)
        for member in members
    ]
    return [Table(wrapping("name") + left("role", "invited") + wrapping("by"), rows)]
