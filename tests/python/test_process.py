"""The library as a guest in a Python process: threads, signals, forks and terminals."""

import os
import pty
import sys
import termios
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

import tallybn

DATA = "docs/example/commute.csv"
ENDLESS = {"search": "anneal", "effort": 1e6}
PRELUDE = f"""
import os, signal, threading, tallybn
signal.signal(signal.SIGINT, signal.default_int_handler)
data, endless = {DATA!r}, {ENDLESS!r}
"""


@pytest.fixture
def python(run):
    return lambda code, **options: run(sys.executable, "-c", PRELUDE + code, **options)


@pytest.mark.filterwarnings("ignore::tallybn.Notice")
def test_python_runs_on_beside_a_search():
    tallybn.learn(DATA)
    search = threading.Thread(
        target=tallybn.learn, args=[DATA], kwargs=ENDLESS | {"time_limit": 0.5}
    )
    search.start()
    naps = 0
    while search.is_alive():
        search.join(0.001)
        naps += 1
    assert naps > 30  # with the GIL held but for ten callbacks, there would be about ten


def test_threads_share_a_scorer_and_learn_side_by_side():
    scorer, families = tallybn.Scorer(DATA), [("late", ["day"]), ("mood", [])]

    def work(_):
        return scorer.score(families).tolist(), tallybn.learn(DATA).score

    with ThreadPoolExecutor(3) as pool:
        assert list(pool.map(work, range(6))) == [work(0)] * 6


def test_ctrl_c_stops_a_search_each_time(python):
    code = """
before = tallybn.learn(data).score
for _ in range(2):
    threading.Timer(0.2, os.kill, [os.getpid(), signal.SIGINT]).start()
    try:
        tallybn.learn(data, **endless)
    except KeyboardInterrupt:
        print("interrupted")
print(tallybn.learn(data).score == before)
"""
    assert python(code).split() == ["interrupted", "interrupted", "True"]


def test_a_forked_child_gets_an_error(python):
    code = """
import sys
scorer, model = tallybn.Scorer(data), tallybn.learn(data)
if os.fork() == 0:
    signal.alarm(60)
    for work in (lambda: tallybn.learn(data), lambda: scorer.score([("late", [])])):
        try:
            work()
        except tallybn.DeviceError as error:
            print("fork" in str(error))
    print(len(model.sample(3)))
    del scorer
    sys.exit()
print(os.wait()[1], scorer.score([("late", [])]).round())
"""
    assert python(code).split() == ["True", "True", "3", "0", "[-1240.]"]


def test_with_no_driver_the_error_says_what_to_install(python, tmp_path):
    (tmp_path / "vendors").mkdir()
    code = """
try:
    tallybn.learn(data)
except tallybn.DeviceError as error:
    print(error)
"""
    env = {k: v for k, v in os.environ.items() if not k.startswith("OCL_")}
    assert "pocl-opencl-icd" in python(code, env=env | {"OCL_ICD_VENDORS": f"{tmp_path}/vendors/"})


@pytest.mark.filterwarnings("ignore::tallybn.Notice")
def test_progress_shows_on_a_terminal(monkeypatch):
    ours, theirs = pty.openpty()
    termios.tcsetwinsize(theirs, (24, 80))
    with open(theirs, "w") as terminal, monkeypatch.context() as patch:
        patch.setattr(sys, "stderr", terminal)
        tallybn.learn(DATA, search="hc", bootstrap=10**5, time_limit=1)
        print("the end", file=terminal, flush=True)
        shown = os.read(ours, 4096).decode()
    os.close(ours)
    assert "/100000" in shown
