"""Entrants are worked out together, and none may affect another's figures."""

import numpy as np
import pandas as pd
import pytest
from sklearn.isotonic import IsotonicRegression

from ledger.scoring import calibration, leans
from ledger.scoring.arrays import Runs
from ledger.scoring.metrics import BRIER


def test_each_run_is_decomposed_as_if_alone():
    random, sizes = np.random.default_rng(1), [1, 40, 7, 300]
    runs = Runs(np.repeat(np.arange(len(sizes)), sizes))
    p = random.random(runs.rows).round(1)
    y = random.random(runs.rows) < p**2
    corp = calibration.Corp(runs, p, y, [BRIER])
    parts, noise = corp.decompose()[BRIER], corp.noise(redraws=3)[BRIER]

    def miscalibration(p, y):
        return np.mean((p - y) ** 2) - np.mean((IsotonicRegression().fit_transform(p, y) - y) ** 2)

    for run, rows in runs.slices():
        own, generator = np.sort(p[rows]), np.random.default_rng(calibration.SEED)
        redrawn = [miscalibration(own, generator.random(len(own)) < own) for _ in range(3)]
        assert parts.mcb[run] == pytest.approx(miscalibration(p[rows], y[rows]))
        assert parts.unc[run] == pytest.approx(y[rows].var())
        assert noise[run] == pytest.approx(np.mean(redrawn))


def test_calibration_is_the_same_in_company(ledger, any_chunk_size):
    random = np.random.default_rng(2)
    for labels, forecasters in ((["yes", "no"], "abc"), (["over", "under"], "bd"), (["home", "draw", "away"], "cde")):
        rows = [
            {"event": f"{labels[0]} {event}", "forecaster": forecaster, "outcome": outcome, "cluster": f"{event // 2}"}
            | dict(zip((f"p_{label}" for label in labels), random.dirichlet(np.ones(len(labels))), strict=True))
            for event, outcome in enumerate(random.choice(labels, 30).tolist())
            for forecaster in forecasters
        ]
        ledger.import_(pd.DataFrame(rows), history=True)
    together = ledger.calibration()
    for forecaster in "abcde":
        alone = ledger.calibration(as_=forecaster)
        for name in ("bins", "tests", "decomposition"):
            # The number of redraws behind `mcb_noise` depends on the size of the whole report.
            whole, expected = (
                getattr(one, name).drop(columns="mcb_noise", errors="ignore") for one in (together, alone)
            )
            own = whole[whole["forecaster"] == forecaster].reset_index(drop=True)
            pd.testing.assert_frame_equal(own.dropna(axis=1, how="all"), expected.dropna(axis=1, how="all"))


def test_the_noise_of_arithmetic_is_no_upset():
    """One cluster of two events with deviations of 0.4 has the cross products 0.32, and H is 0."""
    excess, variances = np.array([0.2, -0.2, 6e-17]), np.array([0.16, 0.16, 3e-33])
    allowance = leans._cluster_allowance(Runs(np.zeros(3, dtype=int)), excess, variances, np.array([1, 1, 2]))
    assert allowance == pytest.approx([0.32])
