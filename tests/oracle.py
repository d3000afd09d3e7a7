"""The methods page, transcribed as plainly as possible, sharing no code with the product."""

import hashlib
import math

import numpy as np
from scipy import optimize, special, stats


def loss(metric, p, k):
    if metric == "brier":
        return sum((p[j] - (j == k)) ** 2 for j in range(len(p))) / 2
    if metric == "log_loss":
        return -math.log(p[k])
    return sum((sum(p[: j + 1]) - (k <= j)) ** 2 for j in range(len(p) - 1)) / (len(p) - 1)


class Pair:
    def __init__(self, metric, mine, theirs, y, clusters=None):
        self.R = [np.array([loss(metric, q, k) for k in range(len(q))]) for q in theirs]
        self.D = [R - [loss(metric, p, k) for k in range(len(p))] for R, p in zip(self.R, mine, strict=True)]
        self.r, self.d = (np.array([row[k] for row, k in zip(table, y, strict=True)]) for table in (self.R, self.D))
        labels = np.arange(len(y)) if clusters is None else np.asarray(clusters)
        self.units = [np.flatnonzero(labels == label) for label in np.unique(labels)]
        self.m, self.y = [(np.asarray(p) + q) / 2 for p, q in zip(mine, theirs, strict=True)], list(y)
        self.n, self.kappa = len(y), 0.5 if metric == "log_loss" else 1

    def variance(self, a, A, b, B):
        n, G = self.n, len(self.units)
        e, f = ([sum(x[unit] - x.mean()) / (n - len(unit)) for unit in self.units] for x in (a, b))
        U = np.mean([np.mean((A[i] - a.mean()) * (B[i] - b.mean())) for i in range(n)])
        return (G - 1) / G * np.dot(e, f) + 4 * U / (n * (G - 1))

    def floor(self, A, B, surprises):
        n, G = self.n, len(self.units)
        covariances = [m @ (a * b) - (m @ a) * (m @ b) for m, a, b in zip(self.m, A, B, strict=True)]
        upsets = [sum(self.m[i][self.y[i]] < max(self.m[i]) for i in unit) for unit in self.units]
        c = (sum(u * u for u in upsets) + n / G) / (sum(upsets) + 1)
        a = min(1, (surprises + 2 * math.sqrt(c * surprises) + 4 * c) / sum(1 - max(m) for m in self.m))
        return a * c * sum(covariances) / n**2

    def intervals(self, surprises=math.inf):
        d, r, t = self.d.mean(), self.r.mean(), stats.t.ppf(0.975, len(self.units) - 1)
        mine, theirs = (self.d, self.D), (self.r, self.R)
        dd, dr, rr = self.variance(*mine, *mine), self.variance(*mine, *theirs), self.variance(*theirs, *theirs)
        if surprises / self.n < min(0.1, 100 / len(self.units)):
            W = [self.floor(A, B, surprises) for A, B in ((self.D, self.D), (self.D, self.R), (self.R, self.R))]
            dd, dr, rr = np.array([dd, dr, rr]) + max(0, 1 - dd / W[0]) * np.array(W)
        A, B, C = r * r - t * t * rr, d * r - t * t * dr, d * d - t * t * dd
        low, high = sorted(np.roots([A, -2 * B, C])) if A > 0 else (math.nan, math.nan)
        return {
            "gain": d,
            "gain_low": d - t * dd**0.5,
            "gain_high": d + t * dd**0.5,
            "skill": d / r,
            "skill_low": low,
            "skill_high": min(high, 1),
            "anytime_low": self.anytime(1),
            "anytime_high": -self.anytime(-1),
        }

    def anytime(self, sign):
        rates = self.kappa * np.array([1 / 64, 1 / 16, 1 / 4, 1 / 2, 1, 2, 4])
        evidence = np.zeros(7)
        for unit in self.units:
            m = np.minimum(0, sum(min(sign * self.D[i]) for i in unit) + 0.9 / rates)
            evidence += rates * m + np.log(1 + rates * (sign * self.d[unit].sum() - m))
        weights = [0.05, 0.05, 0.10, 0.20, 0.35, 0.15, 0.10]
        return (
            optimize.brentq(lambda x: special.logsumexp(evidence - rates * x, b=weights) - np.log(40), -1e5, 1e5)
            / self.n
        )

    def spread(self, groups):
        theta = self.d.sum() / self.r.sum()
        members = [np.flatnonzero(np.asarray(groups) == group) for group in set(groups)]
        members = [rows for rows in members if len(rows) > 1]
        u = self.d - theta * self.r
        skill = np.array([self.d[rows].sum() / self.r[rows].sum() for rows in members])
        pooled = sum((len(rows) - 1) * u[rows].var(ddof=1) for rows in members) / sum(len(m) - 1 for m in members)
        v = []
        for rows in members:
            squares = [np.mean((self.D[i] - theta * self.R[i] - u[rows].mean()) ** 2) for i in rows]
            pad = 4 * np.mean(squares) / (len(rows) - 1)
            v.append(max(u[rows].var(ddof=1) + pad, pooled) / (len(rows) * self.r[rows].mean() ** 2))
        w = 1 / np.array(v)
        return {
            "groups": len(members),
            "ahead": sum(skill > 0),
            "mean": skill.mean(),
            "sd": skill.std(ddof=1),
            "min": skill.min(),
            "max": skill.max(),
            "luck_sd": np.mean(v) ** 0.5,
            "p_value": stats.chi2.sf(sum(w * (skill - np.average(skill, weights=w)) ** 2), len(members) - 1),
        }


def score_tests(p, y, clusters=()):
    """z for bias and for confidence, for one outcome against the rest. `clusters` lists each one's events."""
    v = p * (1 - p)
    z = []
    for w in (np.ones(len(p)), p - sum(v * p) / sum(v)):
        x, sd = w * (y - p), abs(w) * v**0.5
        pairs = [(i, j) for cluster in clusters for i in cluster for j in cluster if i != j]
        H = sum(any(abs(x[i]) >= sd[i] for i in cluster) for cluster in clusters)
        allowance = max(0, sum(x[i] * x[j] for i, j in pairs)) + sum(sd[i] * sd[j] for i, j in pairs) / (1 + H) ** 2
        z.append(sum(x) / math.sqrt(sum(v * w * w) + allowance))
    return z


def confidence_together(p, y):
    """z for the confidence of `[n, K]` forecasts, over all outcomes at once."""
    v = p * (1 - p)
    w = p - (v * p).sum(axis=0) / v.sum(axis=0)
    excess = sum(w[i, y[i]] - p[i] @ w[i] for i in range(len(p)))
    return excess / math.sqrt(sum(p[i] @ (w[i] - p[i] @ w[i]) ** 2 for i in range(len(p))))


def merkle_root(leaves):
    """RFC 6962, section 2.1."""
    if len(leaves) == 1:
        return hashlib.sha256(b"\x00" + leaves[0]).digest()
    k = _split(len(leaves))
    return hashlib.sha256(b"\x01" + merkle_root(leaves[:k]) + merkle_root(leaves[k:])).digest()


def merkle_path(m, leaves):
    """RFC 6962, section 2.1.1."""
    if len(leaves) == 1:
        return []
    k = _split(len(leaves))
    if m < k:
        return [*merkle_path(m, leaves[:k]), merkle_root(leaves[k:])]
    return [*merkle_path(m - k, leaves[k:]), merkle_root(leaves[:k])]


def _split(n):
    k = 1
    while 2 * k < n:
        k *= 2
    return k


def standing_on(day, updates):
    """The chances that stand on a day, given updates as (day made, day withdrawn, chances); None if there are none."""
    made = [update for update in updates if update[0] <= day]
    latest = max(made, key=lambda update: update[0], default=None)
    return latest[2] if latest and day < latest[1] else None


def loss_over_time(metric, members, days, known, y, outcomes):
    """Day by day, the loss of the mean of the members who have a forecast standing, or else of equal chances."""
    total = 0
    for day in range(days):
        standing = [p for updates in members if (p := standing_on(day, updates)) is not None and day < known]
        total += loss(metric, np.mean(standing, axis=0) if standing else [1 / outcomes] * outcomes, y)
    return total / days


def ranking_fit(forecaster, event, cluster, losses):
    """Adjusted scores and their standard errors, from the whole design matrix."""
    X, E = (np.eye(max(codes) + 1)[codes] for codes in (forecaster, event))
    within = np.eye(len(losses)) - E @ np.linalg.pinv(E)
    influence = np.linalg.pinv(within @ X, rcond=1e-9)
    a = influence @ losses
    residuals = within @ (losses - X @ a)
    by_cluster = (influence * residuals) @ np.eye(max(cluster) + 1)[cluster]
    return a + np.mean(losses), np.sqrt((by_cluster**2).sum(axis=1))
