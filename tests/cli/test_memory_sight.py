"""A memory sees a row's past, and nothing of its own answer, of later ones or of a test."""

import numpy as np
import pytest
from answer_logs import quiz, read_chances, save

QUIZ = "id,time,item,topic,correct"
ORDER = ["--id=id", "--time=time", "--target=correct"]
ANSWERS = ["--link=guess-forget", "--lags=12"]


@pytest.mark.parametrize(
    ("header", "rows_a_time", "flags"),
    [
        (QUIZ, 1, ["--inputs=correct,topic", "--lags=12"]),
        (QUIZ, 1, [*ANSWERS, "--group=topic", "--learners=group"]),
        (QUIZ, 3, [*ANSWERS, "--inputs=topic", "--learners=group"]),
        (QUIZ.replace("item", "word"), 1, ANSWERS),
    ],
)
def test_only_earlier_times_move_a_prediction(tallybn, tmp_path, header, rows_a_time, flags):
    """The test's rows come newest first, so the file's order would show later answers."""
    random = np.random.default_rng(21)
    train, test = (
        [(who, time // rows_a_time, *rest) for who, time, *rest in quiz(random, 8, 45)]
        for _ in range(2)
    )
    test.reverse()
    train = save(tmp_path / "train.csv", header, train)
    tallybn("memory", train, *ORDER, *flags, "-o", "m.json")

    def chances(change):
        rows = [(*row[:4], change(row[4]) if row[1] >= 9 else row[4]) for row in test]
        save(tmp_path / "test.csv", header, rows)
        tallybn("memory", "test.csv", "--model=m.json", "--predictions=p.csv")
        return read_chances(tmp_path / "p.csv")

    times, plain = np.array([row[1] for row in test]), chances(int)
    for changed in (chances(lambda answer: 1 - answer), chances(lambda _: "")):
        assert changed[times <= 9] == pytest.approx(plain[times <= 9], abs=1e-12)
        assert (changed[times == 10] != plain[times == 10]).any()
    tallybn("memory", train, *ORDER, *flags, "--test=test.csv", "-o", "tested.json")
    assert (tmp_path / "tested.json").read_text() == (tmp_path / "m.json").read_text()


def test_an_answer_logged_under_two_skills_does_not_predict_itself(tallybn, tmp_path):
    tosses = np.random.default_rng(22).integers(2, size=(2, 10, 100))
    for name, learners in zip(("train.csv", "test.csv"), tosses, strict=True):
        rows = [(*at, skill, toss) for at, toss in np.ndenumerate(learners) for skill in "ab"]
        save(tmp_path / name, "id,time,skill,correct", rows)
    flags = [*ORDER, *ANSWERS, "--test=test.csv"]
    assert tallybn.json("memory", "train.csv", *flags)["test_log_loss"] > 0.68
    assert "1000 of 2000 rows repeat" in tallybn("memory", "train.csv", *flags).stderr


@pytest.mark.parametrize(("known_at", "log_loss"), [(0, 0), (7, np.log(2) * 7 / 8)])
def test_a_static_value_counts_from_where_it_is_given(tallybn, tmp_path, known_at, log_loss):
    """The kind says what all answers are, but only the first or the last row has it."""
    rows = [
        (who, time, who % 2 if time == known_at else "", who % 2)
        for who, time in np.ndindex(200, 8)
    ]
    data = save(tmp_path / "t.csv", "id,time,kind,correct", rows)
    memory = tallybn.json("memory", data, *ORDER, "--inputs=kind", "--test", data)
    assert memory["test_log_loss"] == pytest.approx(log_loss, abs=0.01)


def test_an_outcome_at_the_last_visit_is_not_its_own_past(tallybn, tmp_path):
    rows = [(who, time, who % 2 if time == 7 else "") for who, time in np.ndindex(200, 8)]
    memory = tallybn.json("memory", save(tmp_path / "t.csv", "id,time,correct", rows), *ORDER)
    assert (memory["rows"], max(memory["inputs"][0]["curve"])) == (200, 0)


def test_a_saved_memory_orders_rows_as_its_fit_did(tallybn, tmp_path):
    rows = quiz(np.random.default_rng(23), 4, 30)[::-1]
    data = save(tmp_path / "t.csv", QUIZ, rows)
    fitted = tallybn.json("memory", data, *ORDER, *ANSWERS, "--test", data, "-o", "m.json")
    again = tallybn.json("memory", data, "--model=m.json")
    assert again["test_log_loss"] == fitted["test_log_loss"]
    nameless = save(tmp_path / "u.csv", QUIZ[3:], [row[1:] for row in rows[:30]])
    assert "--id ''" in tallybn.fails("memory", nameless, "--model=m.json")
    assert tallybn.json("memory", nameless, "--model=m.json", "--id=")["test_rows"] == 30
