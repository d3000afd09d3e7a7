"""Walk every route as each role and as a stranger.

Two leagues differ only in what is hidden: cy's forecasts on open questions, and cy's notes. Nobody else may be able to
tell them apart, so even a figure that is merely derived from a hidden forecast fails the test.
"""

import io
import re
import zipfile
from typing import NamedTuple

import pytest
from fastapi.routing import iter_route_contexts
from starlette.testclient import TestClient

import faults
from ledger import Ledger
from served import serving

RANKS = ("anyone", "visitor", "member", "organiser", "nobody")
GUESS = 0.8317


class Hidden(NamedTuple):
    chance: float
    range: str
    note: str


class Step(NamedTuple):
    """A request, the least rank that may make it, and its status for those who may."""

    least: str
    method: str
    url: str
    status: int = 200
    sends: dict | None = None


def get(least, url, status=200):
    return Step(least, "GET", url, status)


def post(least, url, status=200, **json):
    return Step(least, "POST", url, status, {"json": json})


def form(least, url, fields, status=303):
    return Step(least, "POST", url, status, {"data": fields})


def upload(least, query, text, status=200):
    return Step(least, "POST", f"/api/import?{query}", status, {"files": {"file": ("sheet.csv", text)}})


# Questions 1 to 3 are resolved, 4 is due, and 5 to 7 are open. Write 9 is bob's forecast of question 5.
SCORED = "pick=all&blend=both=cy,bob"
WALK = [
    *(get("anyone", url) for url in ("/healthz", "/openapi.json", "/static/site.css")),
    get("anyone", "/join/{token}"),
    form("anyone", "/join/{token}", {}),
    form("anyone", "/sign-out", {}, 200),
    *(get("visitor", url) for url in ("/zone", "/static/report/page.css", "/static/report/page.js", "/standings")),
    *(get("visitor", f"/questions/{number}") for number in (1, 3, 4)),
    get("visitor", "/questions"),
    get("visitor", "/questions?search=open"),
    get("visitor", "/api/checkpoint"),
    get("visitor", "/api/me"),
    get("visitor", "/api/show?event=past"),
    get("visitor", "/api/bundle?event=past"),
    get("visitor", "/questions/1/proof"),
    get("visitor", "/api/compare?a=cy&b=bob"),
    get("visitor", "/api/report?against=crowd"),
    get("visitor", f"/api/report?{SCORED}"),
    get("visitor", "/api/report?as_of=2027-01-04T12:30"),
    *(get("visitor", f"/api/{name}") for name in ("rank", "calibration", "accuracy", "misses", "losses", "check")),
    *(get("member", f"/api/{name}") for name in ("status", "digest", "list", "log", "calendar", "record", "audit")),
    *(get("member", f"/api/show?event=@{number}") for number in (5, 6, 7)),
    *(get("member", f"/questions/{number}") for number in (5, 6, 7)),
    get("member", "/api/record?as_of=2027-01-04T12:30"),
    get("member", "/api/forecasts"),
    get("member", f"/api/forecasts?{SCORED}"),
    get("member", "/api/report?by=favourite:cy"),
    get("member", "/api/complete?what=event"),
    get("member", "/api/similar?event=open+rian"),
    *(get("member", f"/record{query}") for query in ("", "?forecaster=", "?forecaster=cy&against=crowd")),
    get("member", "/record/forecasts?of_forecaster=cy&of_basis=live"),
    get("member", "/audit"),
    get("nobody", "/api/bundle"),
    get("nobody", "/api/bundle?event=@5"),
    get("nobody", "/questions/5/proof"),
    *(get("organiser", f"/organise{path}") for path in ("", "/ask", "/round", "/people", "/questions/5")),
    *(get("organiser", f"/organise/people/{change}?name=bob") for change in ("replace", "revoke")),
    get("organiser", "/api/members"),
    # Guesses at the hidden forecast, which is right in one league alone.
    post("nobody", "/api/add", event="@5", probability=GUESS, **{"as": "dee"}),
    upload("nobody", "", f"event,forecaster,probability\nopen rain,dee,{GUESS}"),
    upload("organiser", "history=1&dry_run=1", f"event,forecaster,probability\nopen ended,cy,{GUESS}", 0),
    upload("member", "dry_run=1", f"event,probability\nopen rain,{GUESS}"),
    post("member", "/api/add", event="@6", probability=GUESS),
    post("member", "/api/undo", last_write="{last}"),
    form("member", "/", {"q5-0": "83.17"}),
    post("member", "/api/add", event="@7", probability="1..2"),
    get("member", "/receipt?writes={last}"),
    get("member", "/receipt/checkpoint?writes={last}"),
    form("member", "/questions/7/take-back", {"write": "{last}"}),
    post("member", "/api/note", event="@5", text="mine"),
    post("member", "/api/retract", write="{last}", reason="a slip"),
    post("nobody", "/api/retract", write=9, reason="not mine"),
    post("organiser", "/api/event", event="@5", title="Rain?"),
    post("organiser", "/api/resolve", event="@4", outcome="yes"),
    post("organiser", "/api/unresolve", event="@4", reason="disputed"),
    form("organiser", "/organise", {"outcome-4": "no"}),
    post("organiser", "/api/void", event="@4", reason="unclear"),
    form("organiser", "/organise/questions/5", {"action": "wording", "name": "open rain", "title": "Wet?"}),
    get("organiser", "/organise/take-back/{last}"),
    form("organiser", "/organise/take-back/{last}", {}),
    post("organiser", "/api/ask", event="hail", closes="+1d"),
    form("organiser", "/new", {"question": "fog", "forecast": "20"}),
    form("organiser", "/organise/ask", {"question": "sleet", "kind": "yes-no", "closes": "2027-02-01T12:00"}),
    form("organiser", "/organise/round", {"questions": "frost\nthaw", "closes": "2027-02-01T12:00", "checked": "1"}),
    post("organiser", "/api/invite", name="eve"),
    post("organiser", "/api/revoke", name="eve"),
    form("organiser", "/organise/people", {"names": "fay", "role": "member"}, 200),
    form("organiser", "/organise/people/replace", {"name": "fay", "role": "member", "link": "0"}, 200),
    form("organiser", "/organise/people/revoke", {"name": "fay"}),
    get("visitor", "/", 0),
]
"""A status of 0 may be any but a server's error, if it is the same in both leagues."""

WALKERS = {
    "stranger": "anyone",
    "visitor": "visitor",
    "ann": "member",
    "olga": "organiser",
    "host": "organiser",
    "olga as cy": "member",
}
RANDOM = re.compile(
    r"\"bytes\":\"[^\"]*|[0-9a-f]{8}-[0-9a-f-]{27}|[0-9a-f]{32,}|data:image[^\"]*|127\.0\.0\.1:\d+|ledger-[0-9a-f]{8}"
)


def play(db, clock, hidden):
    clock.tick = 0
    clock.set("2027-01-04 12:00")
    with Ledger(db) as owner, Ledger(db, forecaster="cy") as cy, Ledger(db, forecaster="bob") as bob:
        for name in ("past", "earlier"):
            owner.ask(name, closes="13:00")
        owner.ask("count", outcomes="number", closes="13:00")
        owner.ask("due", closes="13:00")
        owner.ask("open rain", closes="+1d")
        owner.ask("open ended")
        owner.ask("open count", outcomes="number", closes="+1d")
        bob.add("open rain", 0.5)
        cy.add("open rain", hidden.chance, note=hidden.note)
        cy.add("open ended", hidden.chance)
        cy.add("open count", hidden.range)
        cy.retract(cy.add("open rain", hidden.chance / 2).write, reason="a slip")
        for event, chance in {"past": 0.9, "earlier": 0.2, "count": "1..5", "due": 0.6}.items():
            cy.add(event, chance, note=hidden.note)
            cy.note(event, hidden.note)
            for name in ("bob", "ann", "olga", "me"):
                owner.add(event, "2..4" if event == "count" else 0.4, as_=name)
        clock.set("2027-01-04 14:00")
        for event, outcome in {"past": "no", "earlier": "yes", "count": 3}.items():
            cy.resolve(event, outcome, note=hidden.note)


def client_of(walker, league):
    if walker == "host":
        token = league.site.host_secret
    elif walker == "olga as cy":
        token = league.client("olga").post("/api/invite", json={"name": "cy"}).json()["token"]
    else:
        token = league.tokens.get(walker)
    headers = {"Authorization": f"Bearer {token}"} if token else {}
    return TestClient(league.app, base_url=league.url, headers=headers, follow_redirects=False)


def filled(sends, last):
    """The body, with the number of the ledger's last write where it asks for that."""
    return {
        kind: {name: last if value == "{last}" else value for name, value in fields.items()}
        for kind, fields in (sends or {}).items()
    }


def whole_text(reply):
    """The headers and the body, unpacked. Bytes that are no text are kept, as Latin-1."""
    body = reply.content
    if body.startswith(b"PK"):
        with zipfile.ZipFile(io.BytesIO(body)) as archive:
            body = b"".join(map(archive.read, archive.namelist()))
    headers = [value for name, value in reply.headers.items() if name != "content-length"]
    return "\n".join([*headers, body.decode("latin-1")])


def walk(db, clock, hidden, walker):
    """What the walker gets from each step, without what is random."""
    play(db, clock, hidden)
    answers = []
    with serving(db, public=walker == "visitor") as league, client_of(walker, league) as client:
        stored = faults.execute(db, "SELECT hex(secret) FROM ledger_write UNION SELECT digest FROM ledger_invitation")
        secrets = [hidden.note, str(db), league.site.host_secret, *(secret.lower() for (secret,) in stored)]
        secrets += [league.tokens[name] for name in ("olga", "ann")]
        secrets += ["open rain", "open count"] if walker in ("stranger", "visitor") else []
        for step in WALK:
            ((last,),) = faults.execute(db, "SELECT max(number) FROM ledger_write")
            client.cookies.clear()
            url = step.url.format(token=league.tokens["bob"], last=last)
            reply = client.request(step.method, url, **filled(step.sends, last))
            if RANKS.index(WALKERS[walker]) < RANKS.index(step.least):
                assert reply.status_code == (401 if walker in ("stranger", "visitor") else 403), (step, reply.text)
                assert faults.execute(db, "SELECT max(number) FROM ledger_write") == [(last,)], step
            else:
                assert reply.status_code == step.status or (not step.status and reply.status_code < 500), (
                    step,
                    reply.text,
                )
            text = whole_text(reply)
            assert not [secret for secret in secrets if secret in text], step
            assert league.tokens["bob"] not in reply.text
            assert "default-src 'none'" in reply.headers["content-security-policy"]
            answers.append((reply.status_code, RANDOM.sub("", text)))
    return answers


@pytest.mark.parametrize("walker", WALKERS)
def test_each_route_admits_whom_it_should_and_reveals_nothing_hidden(walker, tmp_path, clock):
    one = walk(tmp_path / "one.db", clock, Hidden(GUESS, "7301..7302", "seen the radar"), walker)
    other = walk(tmp_path / "other.db", clock, Hidden(0.02, "5..900000", "a hunch"), walker)
    for step, in_one, in_other in zip(WALK, one, other, strict=True):
        assert in_one == in_other, step


def test_the_walk_takes_every_route(league):
    routes = [route for route in iter_route_contexts(league.app.routes) if route.path != "/static"]
    assert len(routes) > 60
    for route in routes:
        pattern = re.sub(r"\{\w+\}", "[^/]+", route.path)
        for method in route.methods - {"HEAD"}:
            taken = (step.method == method and re.fullmatch(pattern, step.url.partition("?")[0]) for step in WALK)
            assert any(taken), f"add {method} {route.path} to WALK"
