"""Processes with a planted memory, and the linear model computed row by row."""

import math

import numpy as np


def first_filter(pole, order, lags):
    logs = [math.lgamma(i + order + 1) - math.lgamma(i + 1) for i in range(lags)]
    return np.exp(np.array(logs) - logs[0]) * pole ** np.arange(lags)


def copies(rng, steps, weights, states=3, faithful=0.96):
    """Each step draws a lag by `weights`, and copies that step or else takes any state."""
    weights = weights / weights.sum()
    here = np.arange(steps)
    source = here - 1 - rng.choice(len(weights), steps, p=weights)
    source = np.where((rng.random(steps) < faithful) & (source >= 0), source, here)
    for _ in range(steps.bit_length()):
        source = source[source]
    return rng.integers(states, size=steps)[source]


def lagged(values, lag):
    return np.concatenate([np.full(lag, -1), values])[: len(values)]


def true_log_loss(series, weights, states=3, faithful=0.96):
    chance = np.full(len(series), (1 - faithful) / states)
    for lag, weight in enumerate(weights / weights.sum(), 1):
        past = lagged(series, lag)
        chance += faithful * weight * np.where(past < 0, 1 / states, past == series)
    return -np.log(chance).mean()


def csv(**columns):
    """A negative value is a missing cell."""
    rows = zip(*(values.tolist() for values in columns.values()), strict=True)
    lines = (",".join("" if cell < 0 else str(cell) for cell in row) for row in rows)
    return ",".join(columns) + "\n" + "\n".join(lines) + "\n"


def series_csv(**columns):
    return csv(t=np.arange(len(next(iter(columns.values())))), **columns)


def kernel(memory, lags):
    """The covariance of one input's weights, before its scale."""
    i, j = np.indices((lags, lags))
    decay = memory["decay"]
    if memory["kernel"] == "ridge":
        return np.eye(lags)
    if memory["kernel"] == "diagonal":
        return np.eye(lags) * decay**i
    if memory["kernel"] == "tc":
        return decay ** np.maximum(i, j)
    if memory["kernel"] == "dc":
        return decay ** ((i + j) / 2) * memory["correlation"] ** abs(i - j)
    pole = memory["pole"]
    taps = first_filter(pole, memory["order"], lags)
    taps /= np.linalg.norm(taps)
    all_pass = np.concatenate([[-pole], (1 - pole**2) * pole ** np.arange(lags - 1)])
    total = np.outer(taps, taps)
    for k in range(1, memory["filters"]):
        taps = np.convolve(taps, all_pass)[:lags]
        total += decay**k * np.outer(taps, taps)
    return total


class Design:
    """The one-hot lags of a panel, less their means. `columns` has t, id and perhaps a count n."""

    def __init__(self, memory, columns):
        self.memory = memory
        self.states = {each["name"]: len(each["states"]) for each in memory["variables"]}
        target = memory["variables"][0]["name"]
        self.known = columns[target] >= 0
        self.counts = columns.get("n", np.ones(len(self.known)))[self.known]
        steps = list(zip(columns["id"].tolist(), columns["t"].tolist(), strict=True))
        row_of = {step: row for row, step in enumerate(steps)}

        def past(name, lag):
            rows = np.array([row_of.get((subject, t - lag), -1) for subject, t in steps])
            return np.where(rows >= 0, columns[name][rows], -1)

        self.truth = columns[target][self.known]
        self.base = self.shares(columns[target], target)
        self.f = self.centred(columns[target], self.base)[self.known]
        self.blocks = []
        for each in memory["inputs"]:
            lags = [past(each["name"], each["first_lag"] + i) for i in range(len(each["curve"]))]
            shares = self.shares(lags[0], each["name"])
            self.blocks.append(np.hstack([self.centred(values, shares) for values in lags]))
        self.whole = np.hstack(self.blocks)
        self.b = self.whole[self.known]

    def shares(self, values, name):
        states = self.states[name]
        counts = self.counts @ (values[self.known, None] == np.arange(states))
        return (counts + 1 / states) / (counts.sum() + 1)

    @staticmethod
    def centred(values, shares):
        return ((values[:, None] == np.arange(len(shares))) - shares) * (values[:, None] >= 0)

    def covariance(self, memory):
        """I + B K B', with rows scaled by the roots of their counts; then K B', and f likewise."""
        k = np.zeros((self.b.shape[1],) * 2)
        at = 0
        for each, block in zip(memory["inputs"], self.blocks, strict=True):
            lags = kernel(memory, len(each["curve"])) if each["first_lag"] else np.eye(1)
            end = at + block.shape[1]
            k[at:end, at:end] = each["scale"] ** 2 * np.kron(
                lags, np.eye(self.states[each["name"]])
            )
            at = end
        roots = np.sqrt(self.counts)[:, None]
        b = roots * self.b
        return np.eye(len(b)) + b @ k @ b.T, k @ b.T, roots * self.f

    def cost(self, memory):
        covariance, _, f = self.covariance(memory)
        outputs = f.shape[1] - 1
        residual = (f * np.linalg.solve(covariance, f)).sum()
        size = np.linalg.slogdet(covariance)[1]
        return outputs * ((self.counts.sum() - 1) * np.log(residual) + size) / 2

    def probabilities(self):
        """At every row, by v = K B' (B K B' + I)^-1 f."""
        covariance, gain, f = self.covariance(self.memory)
        sums = self.base + self.whole @ gain @ np.linalg.solve(covariance, f)
        sums = np.maximum(sums, self.memory["floor"] * self.base)
        return sums / sums.sum(axis=1, keepdims=True)
