"""Invitations, and what is kept of them."""

import hashlib
import shutil
from pathlib import Path

import pytest

import faults
from helpers import INVALID, ROOT, Command
from ledger import InvalidInput, Ledger, NotAllowed
from ledger.core.access import Actor
from ledger.operations import members, roster
from ledger.store.backend import Session


def holder(ledger, token):
    return members.holder_of(ledger._store, token)


def test_a_secret_names_its_holder_until_it_is_replaced_or_revoked(new_db):
    with Ledger(new_db()) as ledger:
        first, other = ledger.invite("Ann", role="organiser"), ledger.invite("bob")
        assert holder(ledger, first.token) == Actor("Ann", "organiser")
        second = ledger.invite(" ANN ")
        assert (first.replaces, second.replaces, second.name, second.role) == (False, True, "Ann", "organiser")
        assert (holder(ledger, first.token), holder(ledger, second.token)) == (None, Actor("Ann", "organiser"))
        assert [ledger.revoke("ann").new for _ in range(2)] == [True, False]
        assert [holder(ledger, token) for token in (second.token, "", "\0\ud800")] == [None] * 3
        assert holder(ledger, other.token) == Actor("bob", "member")
        assert [member.name for member in ledger.members()] == ["bob"]
        assert ledger.invite("ann").role == "member"


def test_only_the_hash_is_kept_and_the_record_does_not_change(ledger):
    ledger.add("rain", 0.7)
    before = ledger.checkpoint()
    invited = ledger.invite("ann")
    ledger.bundle("bundle", notes=True)
    digest = hashlib.sha256(invited.token.encode()).hexdigest()
    published = ledger.export(format="json") + "".join(file.read_text() for file in Path("bundle").glob("*.*"))
    assert ledger.checkpoint() == before
    assert digest.encode() in Path("test.db").read_bytes()
    assert invited.token.encode() not in Path("test.db").read_bytes()
    assert not any(secret in published + repr(invited) for secret in (invited.token, digest))


def test_a_copy_keeps_the_members(ledger, new_db):
    kept, ended = ledger.invite("ann"), ledger.invite("bob")
    ledger.revoke("bob")
    target = new_db()
    ledger.copy(target)
    with Ledger(target) as copy:
        assert (holder(copy, kept.token), holder(copy, ended.token)) == (Actor("ann", "member"), None)


def test_the_link_remembers_the_servers_address(cli):
    assert cli.json("invite ann")["link"].startswith("http://127.0.0.1:8765/join/")
    cli("invite bob --url HTTPS://League.example.org:443/")
    cli("revoke ann")
    invited = cli.json("invite cy --role organiser")
    assert invited["link"] == f"https://league.example.org/join/{invited['token']}"
    assert [(row["name"], row["role"]) for row in cli.json("members")["members"]] == [
        ("bob", "member"),
        ("cy", "organiser"),
    ]


@pytest.mark.parametrize(
    "line", ["invite uniform", "invite ' '", "invite ann --url league.example.org", "invite ann --url https://a.org/b"]
)
def test_a_bad_invitation_creates_nothing(cli, line):
    cli(line, INVALID)
    assert not Path("test.db").exists()


def test_revoking_a_stranger_is_an_error(ledger):
    ledger.invite("ann")
    with pytest.raises(InvalidInput, match="never invited"):
        ledger.revoke("anne")


def test_a_member_cannot_invite_revoke_or_list(ledger):
    ledger.invite("ann")
    ann = Actor("ann", "member")
    for operation, *request in (
        (members.invite, members.InviteRequest("ann", "organiser")),
        (members.revoke, members.RevokeRequest("ann")),
        (members.members,),
    ):
        with pytest.raises(NotAllowed):
            operation(ledger._store, ann, *request)


def test_the_host_sees_everything_only_while_alone(ledger):
    ledger.init()
    assert members.host(ledger._store, "me").role == "owner"
    ledger.invite("ann")
    ledger.revoke("ann")
    assert members.host(ledger._store, "me").role == "organiser"


def test_the_frozen_ledger_keeps_its_members():
    """fixtures/README.md gives the secrets."""
    shutil.copy(ROOT / "fixtures" / "frozen" / "schema-0004.db", "frozen.db")
    ledger = Ledger("frozen.db")
    assert [holder(ledger, f"simulated-{name}") for name in ("ann", "bob")] == [Actor("ann", "organiser"), None]
    assert str(ledger.checkpoint()) == (ROOT / "fixtures" / "frozen" / "checkpoint-2.txt").read_text()


def test_a_database_role_that_may_forecast_cannot_invite(new_postgres):
    url = new_postgres()
    faults.older_ledger(url, "0002")
    faults.execute(url, "GRANT SELECT ON ledger_header TO PUBLIC", "GRANT SELECT, INSERT ON ledger_forecast TO PUBLIC")
    Command(url)("status")
    may = "SELECT has_table_privilege('public', 'ledger_invitation', p) FROM unnest('{SELECT,INSERT}'::text[]) p"
    assert faults.execute(url, may) == [(True,), (False,)]


def test_two_servers_that_invite_one_name_at_once_make_one_link(new_db, monkeypatch):
    db, olga, url = new_db(), Actor("olga", "organiser"), "https://league.example.org"
    with Ledger(db) as one, Ledger(db) as other:
        one.init()

        def overtaken(invite):
            """Invite on one server, while the other does the same just before it gets the lock."""
            made, new_secret = [], members.new_secret

            def let_the_other_in():
                monkeypatch.setattr(members, "new_secret", new_secret)
                made.append(invite(other._store))
                return new_secret()

            monkeypatch.setattr(members, "new_secret", let_the_other_in)
            link = invite(one._store)
            assert (holder(one, made[0].token).name, type(link)) == ("ann", roster.Link)
            return link

        link = overtaken(lambda store: roster.invite_new(store, olga, ["ann"], "member", url)[0])
        overtaken(lambda store: roster.replace_link(store, olga, members.InviteRequest("ann"), link.number))


def test_two_people_of_one_name_do_not_get_one_link(ledger):
    with pytest.raises(InvalidInput, match=r"Sam.* more than once"):
        roster.invite_new(ledger._store, Actor("olga", "organiser"), ["Ann", "Sam", "sam"], "member", "http://x.test")
    assert len(ledger.members()) == 0


def test_a_new_link_hides_a_forecast_made_while_it_waited_for_the_lock(new_db, monkeypatch):
    with Ledger(new_db()) as ledger:
        ledger.init()
        locked, writes = Session.locked, []

        def forecast_first(session, **options):
            monkeypatch.setattr(Session, "locked", locked)
            writes.append(ledger.add("rain", 0.7, as_="ann").write)
            return locked(session, **options)

        monkeypatch.setattr(Session, "locked", forecast_first)
        invited = members.invite(ledger._store, Actor("olga", "organiser"), members.InviteRequest("ann"))
        assert holder(ledger, invited.token).after_write == writes[0] == 2
