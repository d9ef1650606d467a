"""tallybn memory --link guess-forget"""

import json
import math

import numpy as np
import pytest
from answer_logs import (
    excess,
    log_loss,
    logistic,
    peaked,
    practise,
    quiz,
    read_chances,
    save,
    save_practice,
    slow_chances,
)

ORDER = ["--id=id", "--time=time"]
LINK = [*ORDER, "--target=correct", "--link=guess-forget"]
QUIZ = "id,time,item,topic,correct"
SHAPE = {"guess": 0.25, "forget": 0.08, "pole": 0.75, "order": 2}


def parameters(memory):
    return {p["name"]: p for p in memory["answers"]["parameters"]}


def assert_recovers(memory, truth):
    """Each estimate is identified, and lies within about 3.5 of its own standard errors."""
    for name, value in truth.items():
        p = parameters(memory)[name]
        assert p["identified"], p
        assert (
            -1.8 * (p["value"] - p["low"]) < value - p["value"] < 1.8 * (p["high"] - p["value"])
        ), p


@pytest.fixture
def small(tmp_path):
    return save(tmp_path / "small.csv", QUIZ, quiz(np.random.default_rng(1), 6, 60))


@pytest.mark.parametrize("seed", [11, 12, 13])
def test_the_planted_process_is_recovered(tallybn, tmp_path, seed):
    random = np.random.default_rng(seed)
    train, test = practise(random, 20000), practise(random, 20000)
    flags = ["--test", save_practice(tmp_path / "test.csv", [test]), "--predictions=p.csv"]
    memory = tallybn.json(
        "memory", save_practice(tmp_path / "t.csv", [train]), *LINK, "--inputs=practice", *flags
    )
    weights = {"practice=this": 2, "practice=rival": -1.2, "practice=other": 0}
    assert_recovers(memory, SHAPE | weights | {"intercept": -1.5})
    assert abs(memory["guess"] - 0.25) < 0.03
    assert abs(memory["forget"] - 0.08) < 0.015
    rival = next(curve for curve in memory["inputs"] if curve["name"] == "practice=rival")
    assert rival["curve"] == pytest.approx(-1.2 * peaked(0.75, 2, 64), abs=0.2)
    chances = read_chances(tmp_path / "p.csv")
    assert excess(test[2], chances) < 0.0008
    assert memory["test_log_loss"] == pytest.approx(log_loss(chances, test[1]))


def test_a_floor_that_is_never_approached_is_not_identified(tallybn, tmp_path):
    learner = practise(np.random.default_rng(2), 5000, intercept=1, weights=(0, 0.6, 0, 0))
    data = save_practice(tmp_path / "t.csv", [learner])
    result = tallybn("memory", data, *LINK, "--inputs=practice")
    assert 'the data do not identify "guess": anything from 0 to 0.6' in result.stderr
    assert " guess (not identified)\n" in result.stdout
    assert " forget\n" in result.stdout


def test_noise_has_no_shape(tallybn, tmp_path):
    learner = practise(np.random.default_rng(3), 1000, intercept=0, weights=(0, 0, 0, 0))
    data = save_practice(tmp_path / "t.csv", [learner])
    found = parameters(tallybn.json("memory", data, *LINK, "--inputs=practice"))
    assert not any(found[name]["identified"] for name in SHAPE)


def test_intervals_and_map_follow_the_profile_likelihood(tallybn, tmp_path):
    """With the filter given, Fisher scoring fits the other parameters at any (guess, forget)."""
    states, answers, _ = learner = practise(np.random.default_rng(4), 4000)
    flags = ["--inputs=practice", "--pole=0.75", "--order=2", "--lags=48"]
    memory = tallybn.json("memory", save_practice(tmp_path / "t.csv", [learner]), *LINK, *flags)
    taps = [0, *peaked(0.75, 2, 48)]
    inputs = [np.convolve(states == name, taps)[:4000] for name in ("this", "rival", "other")]
    design = np.column_stack([np.ones(4000), *inputs])

    def fit(guess, forget):
        weights = np.array([-1.5, 2, -1.2, 0])
        for _ in range(8):
            inner = logistic(design @ weights)
            chances = guess + (1 - guess - forget) * inner
            slopes = design.T * (1 - guess - forget) * inner * (1 - inner)
            scaled = slopes / (chances * (1 - chances))
            weights += np.linalg.solve(scaled @ slopes.T, scaled @ (answers - chances))
        return -4000 * log_loss(chances, answers)

    best, grid = fit(memory["guess"], memory["forget"]), memory["map"]
    assert memory["answers"]["log_likelihood"] == pytest.approx(best, abs=0.02)
    for end in ("low", "high"):
        guess = parameters(memory)["guess"][end]
        drop = best - max(fit(guess, forget) for forget in grid["y"][8:32])
        assert drop == pytest.approx(1.92, abs=0.35)
    for j in range(6, 36, 7):
        for i in range(6, 36, 7):
            expected = fit(grid["x"][i], grid["y"][j]) - best
            assert grid["fit"][j][i] == pytest.approx(expected, rel=0.15, abs=0.3)


def test_a_group_beats_pooling_which_beats_one_by_one(tallybn, tmp_path):
    random = np.random.default_rng(5)
    guesses = random.uniform(0.1, 0.4, 30)
    learners = [practise(random, 400, guess) for guess in guesses]

    def later_excess(some, *flags):
        train = save_practice(tmp_path / "t.csv", some, 200)
        flags = [*flags, "--test", save_practice(tmp_path / "all.csv", some), "--predictions=p.csv"]
        memory = tallybn.json("memory", train, *LINK, "--inputs=practice", *flags)
        chances = read_chances(tmp_path / "p.csv").reshape(len(some), 400)
        return excess(np.array([truth for *_, truth in some])[:, 200:], chances[:, 200:]), memory

    group, memory = later_excess(learners)
    pooled, _ = later_excess(learners, "--learners=pooled")
    alone = np.mean([later_excess([learner])[0] for learner in learners[:6]])
    assert group < 0.0035 < pooled < 0.01 < alone
    assert_recovers(memory, SHAPE | {"guess spread": 0.15})
    own = [learner["guess"] for learner in memory["answers"]["learners"]]
    assert np.corrcoef([estimate["value"] for estimate in own], guesses)[0, 1] > 0.7
    assert sum(e["low"] < guess < e["high"] for e, guess in zip(own, guesses, strict=True)) >= 25


@pytest.mark.parametrize(("competing", "items"), [(-1.2, 12), (0, 12), (-1.2, 1500)])
def test_competing_practice_in_an_ordinary_log(tallybn, tmp_path, competing, items):
    """Many items with few answers each must not shrink the weights, or pass for a group."""
    rows = quiz(np.random.default_rng(2), 150, 100, competing, items)
    memory = tallybn.json("memory", save(tmp_path / "t.csv", QUIZ, rows), *LINK, "--group=topic")
    truth = {"same practice": 2, "competing practice": competing, "same success": 0, "forget": 0.08}
    assert_recovers(memory, truth | {"ease spread": 1} | (SHAPE if competing else {}))
    assert memory["answers"]["learners"] == []


def test_items_of_three_answers_are_not_sent_to_the_floor_and_the_ceiling(tallybn, tmp_path):
    random = np.random.default_rng(9)
    items = random.integers(1500, size=4500)
    truth = 0.25 + 0.67 * logistic(random.normal(0, 0.7, 1500)[items])
    rows = list(zip(items, (random.random(4500) < truth).astype(int), strict=True))
    data = save(tmp_path / "t.csv", "item,correct", rows)
    flags = ["--target=correct", "--link=guess-forget", "--lags=8", "--test", data]
    found = parameters(tallybn.json("memory", data, *flags, "--predictions=p.csv"))
    assert found["ease spread"]["low"] < 0.7 < found["ease spread"]["high"]
    assert not found["guess"]["identified"]
    assert excess(truth, read_chances(tmp_path / "p.csv")) < excess(truth, truth.mean())


@pytest.mark.parametrize("learners", ["pooled", "group"])
def test_a_saved_fit_predicts_by_the_formula(tallybn, tmp_path, small, learners):
    """The test has rests, ungraded tries and new items, and its rows are shuffled."""
    random = np.random.default_rng(7)
    rows = [
        (learner, time, item.replace("q1", "new"), topic, "" if random.random() < 0.1 else answer)
        for learner, time, item, topic, answer in quiz(random, 3, 70)
        if random.random() < 0.8
    ]
    shuffle = random.permutation(len(rows))
    test = save(tmp_path / "test.csv", QUIZ, [rows[i] for i in shuffle])
    flags = ["--group=topic", "--step=1", "--lags=21", "--learners", learners, "-o", "m.json"]
    fitted = tallybn.json("memory", small, *LINK, *flags, "--test", test)
    result = tallybn("memory", test, *ORDER, "--model=m.json", "--predictions=p.csv", "--json")
    assert 'has not seen, such as "new' in result.stderr
    assert json.loads(result.stdout) | {"seconds": 0} == fitted | {"seconds": 0}
    expected = slow_chances(fitted, rows)[shuffle]
    assert read_chances(tmp_path / "p.csv") == pytest.approx(expected, rel=1e-6)


@pytest.mark.parametrize(
    ("header", "change", "flags"),
    [
        ("id,time,Skill_ID,topic,correct", lambda r: r, []),
        ("id,time,word,topic,correct", lambda r: r, ["--item=word"]),
        (QUIZ, lambda r: r, ["--inputs=item,correct"]),
        (QUIZ, lambda r: (r[0], r[1] ** 2, *r[2:]), []),
        (QUIZ, lambda r: (*r[:2], "3." + r[2][1:], *r[3:]), []),
        (QUIZ, lambda r: (*r[:2], f"What is, say, {r[2]}?", *r[3:]), []),
        (QUIZ, lambda r: (*r[:4], ["Incorrect", "Correct"][r[4]]), []),
        (QUIZ, lambda r: (*r[:4], ["FALSE", "TRUE"][r[4]]), []),
        (QUIZ, lambda r: (*r[:2], r[2][1:] + ".0" * (r[1] % 2), *r[3:]), []),
        (QUIZ, lambda r: (*r[:2], r[2] if r[1] else r[2].upper(), *r[3:]), ["--spelling=fold"]),
        (QUIZ, lambda r: (*r[:4], 2 - r[4]), ["--right=1"]),
    ],
)
def test_logs_as_users_bring_them_fit_alike(tallybn, tmp_path, header, change, flags):
    rows = quiz(np.random.default_rng(8), 12, 30, item_count=120)
    fits = [
        tallybn.json("memory", path, *LINK, "--learners=pooled", "--test", path, *more)
        for path, more in [
            (save(tmp_path / "clean.csv", QUIZ, rows), []),
            (save(tmp_path / "other.csv", header, map(change, rows)), flags),
        ]
    ]
    assert len(fits[1]["answers"]["ease"]) == len({row[2] for row in rows})
    for field in ("guess", "forget", "test_log_loss", "test_auc"):
        assert fits[1][field] == pytest.approx(fits[0][field], abs=1e-4)


@pytest.mark.parametrize(
    "answers", ["01", "0" * 40 + "1" * 40, "01" * 200, "1" * 500 + "0", "0" + "1" * 3]
)
def test_degenerate_answers_give_finite_numbers(tallybn, write, answers):
    data = write("t.csv", "correct\n" + "\n".join(answers))
    flags = ["--target=correct", "--link=guess-forget", "-o", "m.json"]
    for p in parameters(tallybn.json("memory", data, *flags)).values():
        assert p["low"] <= p["value"] <= p["high"]
    assert 0 < tallybn.json("memory", data, "--model=m.json")["test_log_loss"] < math.log(2) + 0.01


@pytest.mark.parametrize(
    ("text", "flags", "status", "words"),
    [
        ("y\n0\n1\n2\n", [], 1, 'two states, right and wrong, but "y" has 3'),
        ("y\n1\n1\n", [], 1, '"y" has 1'),
        ("y\n1\n2\n", [], 1, "with --right"),
        ("y\nhit\nmiss\n", ["--right=Hit"], 1, 'holds "hit" and "miss"'),
        ("y,item,skill\n0,a,b\n1,a,b\n", [], 1, "choose with --item"),
        ("y,item\n0,Oak\n1,oak\n", [], 1, "--spelling fold"),
        ("y,item\n0,\n1,\n", [], 1, 'column "item" is empty'),
        ("y,g\n0,a\n1,a\n", ["--group=g"], 2, "give --item"),
        ("y,g\n0,a\n1,a\n", ["--group=g", "--item=g"], 2, "only one of target, item and group"),
        ("y,g\n0,a\n1,a\n", ["--item=gg"], 1, 'no column "gg"'),
        ("y\n0\n1\n", ["--learners=group"], 1, "several learners"),
        ("y\n0\n1\n", ["--kernel=tc"], 2, "meixner or laguerre"),
        ("y\n0\n1\n", ["--device=cpu"], 2, "--device has no use"),
        ("y\n0\n1\n", ["--order=16"], 2, "at most 15"),
        ("y\n0\n1\n", ["--link=linear", "--item=y"], 2, "go with --link guess-forget"),
        ("y,k\n" + "".join(f"{i % 2},{i}\n" for i in range(99)), ["--inputs=k"], 1, "with --item"),
    ],
)
def test_refusals_name_the_cause(tallybn, write, text, flags, status, words):
    arguments = [write("t.csv", text), "--target=y", "--link=guess-forget", *flags]
    assert words in tallybn.fails("memory", *arguments, status=status)


def test_a_new_kind_of_answer_is_refused(tallybn, small, write):
    test = write("test.csv", f"{QUIZ}\na,0,q1,g0,1\na,1,q1,g0,0.5\n")
    assert 'has "0.5"' in tallybn.fails("memory", small, *LINK, "--test", test)


def test_a_damaged_fit_is_refused(tallybn, small, write):
    text = json.dumps(tallybn.json("memory", small, *LINK, "--learners=group"))
    damages = [
        lambda a: a["ease"].pop(),
        lambda a: a.pop("ease_errors"),
        lambda a: a["parameters"].pop(0),
        lambda a: a["parameters"].append(a["parameters"][-1]),
        lambda a: a["parameters"][0].update(value=1.5),
        lambda a: a["parameters"][2].update(value=0.9),
        lambda a: a["parameters"][8].update(term="state", variable=7, state=0),
        lambda a: a["learners"][0].pop("guess"),
        lambda a: a.update(item=2),
        lambda a: a.clear(),
    ]
    for damage in damages:
        memory = json.loads(text)
        damage(memory["answers"])
        model = write("m.json", json.dumps(memory))
        assert '"answers" must be' in tallybn.fails("memory", small, *ORDER, "--model", model)
