"""Planted guess-and-forget processes, and the model's predictions worked out the slow way."""

import csv
import math

import numpy as np

PRACTICE = np.array(["rest", "this", "rival", "other"])


def peaked(pole, order, lags):
    """The first Meixner filter, from its closed form, with a peak of 1."""
    logs = [
        math.lgamma(i + order + 1) - math.lgamma(i + 1) + i * math.log(pole) for i in range(lags)
    ]
    return np.exp(np.array(logs) - max(logs))


def logistic(x):
    return 1 / (1 + np.exp(-x))


def log_loss(chances, answers):
    return -np.mean(np.log(np.where(answers, chances, 1 - chances)))


def excess(truth, chances):
    """The expected log-loss above that of the true chances."""
    return np.mean(
        truth * np.log(truth / chances) + (1 - truth) * np.log((1 - truth) / (1 - chances))
    )


def save(path, header, rows):
    with path.open("w", newline="") as file:
        csv.writer(file).writerows([header.split(","), *rows])
    return path


def read_chances(path):
    return np.loadtxt(path, delimiter=",", skiprows=1, usecols=2)


def practise(random, steps, guess=0.25, forget=0.08, intercept=-1.5, weights=(0, 2, -1.2, 0)):
    """One item is asked at every step. Gives what was practised, the answers and their chances."""
    states = random.choice(4, steps, p=[0.4, 0.2, 0.2, 0.2])
    filtered = np.convolve(np.array(weights)[states], [0, *peaked(0.75, 2, 48)])[:steps]
    chances = guess + (1 - guess - forget) * logistic(intercept + filtered)
    return PRACTICE[states], (random.random(steps) < chances).astype(int), chances


def save_practice(path, learners, steps=None):
    """The first `steps` of each learner."""
    rows = [
        (i, time, *cells)
        for i, (states, answers, _) in enumerate(learners)
        for time, cells in enumerate(zip(states[:steps], answers[:steps], strict=True))
    ]
    return save(path, "id,time,practice,correct", rows)


def quiz(random, learners, steps, competing=-1.2, item_count=12):
    """An ordinary log as rows of id, time, item, topic and correct. Three items share a topic,
    and each learner meets four topics."""
    taps, ease, rows = peaked(0.75, 2, 48), random.normal(-0.5, 1, item_count), []
    for learner in range(learners):
        items = (random.integers(12, size=steps) + 3 * random.integers(item_count)) % item_count
        weights = np.where(items[:, None] // 3 == items // 3, competing, 0.0)
        weights[items[:, None] == items] = 2
        lags = np.arange(steps)[:, None] - np.arange(steps) - 1
        filtered = (weights * np.where((lags >= 0) & (lags < 48), taps[lags % 48], 0)).sum(axis=1)
        answers = random.random(steps) < 0.25 + 0.67 * logistic(ease[items] + filtered)
        rows += [
            (f"s{learner}", time, f"q{item}", f"g{item // 3}", int(answer))
            for time, (item, answer) in enumerate(zip(items, answers, strict=True))
        ]
    return rows


def slow_chances(memory, rows):
    """Follows docs/memory.md for rows like those of `quiz`, in order. Times are steps."""
    value = {p["name"]: p["value"] for p in memory["answers"]["parameters"]}
    ease = dict(zip(memory["variables"][1]["states"], memory["answers"]["ease"], strict=True))
    errors = dict(zip(ease, memory["answers"]["ease_errors"], strict=True))
    taps, places = (
        peaked(value["pole"], value["order"], memory["lags"]),
        (np.arange(24) - 11.5) / 12,
    )
    guess = value["guess"] + value["guess spread"] * places[:, None]
    forget = value["forget"] + value["forget spread"] * places
    pasts, shares, result = {}, {}, []
    for learner, time, item, topic, answer in rows:
        past = pasts.setdefault(learner, {})
        logit = value["intercept"] + ease.get(item, 0)
        for lag, tap in enumerate(taps, 1):
            if time - lag not in past:
                logit += tap * value["rest"]
                continue
            then, its_topic, success = past[time - lag]
            kind = "same" if then == item else "competing" if its_topic == topic else "unrelated"
            logit += tap * (value.get(f"{kind} practice", 0) + value[f"{kind} success"] * success)
        tries = [success for then, _, success in past.values() if then == item]
        logit += value["lasting practice"] * math.log1p(len(tries))
        logit += value["lasting success"] * 2 * sum(tries) / (2 + np.count_nonzero(tries))
        logit /= math.sqrt(1 + math.pi / 8 * errors.get(item, value["ease spread"]) ** 2)
        chances = guess + (1 - guess - forget) * logistic(logit)
        share = shares.setdefault(learner, np.ones((24, 24)))
        result.append((share * chances).sum() / share.sum())
        share *= {"": 1, 0: 1 - chances, 1: chances}[answer]
        past[time] = item, topic, 0 if answer == "" else answer - 0.5
    return np.array(result)
