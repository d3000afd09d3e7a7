"""Schemathesis sends what the server's own description allows, and what it does not, to a league on loopback."""

import os

import pytest
import schemathesis
from hypothesis import HealthCheck, Phase, given, settings, strategies
from schemathesis.checks import CHECKS, load_all_checks

from helpers import sheet

EXAMPLES = int(os.environ.get("FUZZ_EXAMPLES", "2"))
"""For each route and person. Raise it for a thorough run."""
HELD_TO = (
    "not_a_server_error",
    "status_code_conformance",
    "content_type_conformance",
    "response_schema_conformance",
)


@pytest.fixture
def played(league):
    local = league.local
    local.import_(sheet("event,forecaster,probability", "past,ann,0.7", "past,bob,0"), tag="round=1")
    local.add("size", "1..5", as_="ann"), local.resolve("size", 3), local.resolve("past", "yes")
    local.ask("open", closes="+1d")
    return league


@pytest.mark.parametrize("person", ["ann", "olga"])
def test_no_request_fails_the_server_or_its_description(played, person):
    load_all_checks()
    schema = schemathesis.openapi.from_url(f"{played.url}/openapi.json")
    headers, statuses = {"Authorization": f"Bearer {played.tokens[person]}"}, set()

    @settings(max_examples=EXAMPLES, suppress_health_check=list(HealthCheck), phases=[Phase.generate])
    @given(strategies.data())
    def send(operation, data):
        case = data.draw(
            operation.as_strategy(generation_mode=data.draw(strategies.sampled_from(schemathesis.GenerationMode)))
        )
        # Hardly any name that is made up would get as far as an event.
        for arguments in (case.body, case.query):
            if isinstance(arguments, dict) and "event" in arguments and data.draw(strategies.integers(0, 3)) < 3:
                arguments["event"] = data.draw(strategies.sampled_from(["open", "past", "size"]))
        statuses.add(case.call_and_validate(headers=headers, checks=CHECKS.get_by_names(HELD_TO)).status_code)

    for operation in schema.get_all_operations():
        send(operation.ok())
    assert {200, 422} <= statuses
    assert played.local.verify().ok


def test_the_description_has_the_token_and_the_failures(league):
    description = league.client().get("/openapi.json").json()
    add = description["paths"]["/api/add"]["post"]
    assert description["components"]["securitySchemes"]["token"]["scheme"] == "bearer"
    assert add["security"] == [{"token": []}]
    assert list(add["responses"]) == ["200", "401", "403", "404", "409", "413", "422", "429", "503"]
