"""The JSON API, as a program in any language meets it."""


def test_a_forecast_is_answered_with_its_time_and_the_checkpoint_after_it(league):
    league.local.ask("rain", closes="+1d")
    receipt = league.client("ann").post("/api/add", json={"event": "rain", "probability": 0.7}).json()
    assert receipt["forecast"]["forecaster"] == "ann"
    assert receipt["forecast"]["values"] == {"yes": 0.7}
    assert receipt["forecast"]["recorded"] == league.local.show("rain").forecasts[0].recorded.isoformat()
    assert receipt["checkpoint"] == vars(league.local.checkpoint())
