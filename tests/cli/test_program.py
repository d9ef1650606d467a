"""What every command shares: usage, help, output, progress and Ctrl-C."""

import json
import os
import pty
import random
import re
import select
import signal
import time

import pytest

TABLE = "A,B\na,u\nb,v\n"


@pytest.fixture
def endless(write):
    """Arguments of a run that never ends, and prints as it goes."""
    generator = random.Random(3)
    rows = [[f"v{i}" for i in range(60)], *(generator.choices("ab", k=60) for _ in range(200))]
    return ("score", write("wide.csv", "\n".join(map(",".join, rows))), "--all", 12)


def wait_until(condition):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.01)


def test_every_command_has_help_and_a_section_in_the_docs(tallybn, root):
    overview = tallybn("--help").stdout
    commands = re.findall(r"^  (\S+)  ", overview.split("Examples:")[0], re.MULTILINE)
    assert {"devices", "count", "score"} <= set(commands)
    docs = "".join(page.read_text() for page in (root / "docs").glob("*.md"))
    for command in commands:
        text = tallybn(command, "--help").stdout
        assert text == tallybn("help", command).stdout
        assert text.startswith(f"Usage: tallybn {command}")
        assert f"tallybn {command}" in text.split("Examples:")[1]
        assert f"tallybn {command}" in docs
        flags = re.findall(r"^  (?:-\w, )?(--[\w-]+)", text, re.MULTILINE)
        assert len(set(flags)) == len(flags)
        assert [flag for flag in flags if not re.search(rf"{flag}(?![\w-])", docs)] == []


def test_version(tallybn):
    assert re.fullmatch(r"tallybn \d+\.\d+\.\d+\n", tallybn("--version").stdout)


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ("", "Commands:"),
        ("frobnicate", "unknown command 'frobnicate'"),
        ("count t.csv", "DATA COLUMN..."),
        ("score t.csv u.csv --all 1", "unexpected argument 'u.csv'"),
        ("score t.csv --nope", "no flag --nope"),
        ("score t.csv -x", "no flag -x"),
        ("score t.csv --all", "--all needs K"),
        ("score t.csv --sum=1", "--sum takes no value"),
        ("score t.csv --all -1", "whole number"),
        ("score t.csv --all 1.5", "whole number"),
        ("score t.csv --all 4294967296", "at most 4294967295"),
        ("score t.csv --all 1 --ess 1,5", "takes a number, not '1,5'"),
        ("score t.csv --all 1 --ess nan", "takes a number"),
        ("score t.csv --all 1 --kernel-shape tpu", "auto, cpu, gpu"),
    ],
)
def test_bad_usage(tallybn, arguments, words):
    assert words in tallybn.fails(*arguments.split(), status=2)


def test_a_message_cannot_drive_the_terminal(tallybn):
    assert "a?[2Jb" in tallybn.fails("a\x1b[2Jb", status=2)


def test_json_is_printed_beside_the_file(tallybn, tmp_path):
    text = tallybn("count", "-", "A", input=TABLE).stdout
    assert tallybn("count", "-", "A", "-o", "-", input=TABLE).stdout == text
    assert tallybn.json("count", "-", "A", "-o", "out", input=TABLE)["rows"] == 2
    assert (tmp_path / "out").read_text() == text


def test_a_failure_leaves_the_old_file(tallybn, write, tmp_path):
    old, table = write("out", "precious"), write("t.csv", TABLE)
    tallybn.fails("score", table, "--families", "-", "-o", old, input="A\nNope\n")
    assert old.read_text() == "precious"
    assert set(tmp_path.iterdir()) == {old, table}
    assert "nowhere/out" in tallybn.fails("count", table, "A", "-o", "nowhere/out")


def test_a_failed_write_is_an_error_and_stops_the_work(tallybn, endless):
    short = ("count", "-", "A")
    with open("/dev/full", "wb") as full:
        for arguments in [("--help",), short, (*short, "--json"), endless, (*endless, "--json")]:
            message = tallybn.fails(*arguments, input=TABLE, stdout=full)
            assert "cannot write to standard output: No space left" in message


def test_a_closed_pipe_ends_the_run_quietly(tallybn, endless):
    with tallybn.start(*endless) as process:
        try:
            assert process.stdout.readline().endswith(b"\tv0\n")
            process.stdout.close()
            assert process.wait(60) == -signal.SIGPIPE
            assert process.stderr.read() == b""
        finally:
            process.kill()


def test_ctrl_c_while_waiting_for_input(tallybn):
    with tallybn.start("count", "-", "A") as process:
        try:
            wait_until(lambda: len(os.listdir(f"/proc/{process.pid}/task")) > 1)
            process.send_signal(signal.SIGINT)
            assert process.wait(60) == 130
        finally:
            process.kill()


def test_progress_on_a_terminal_and_ctrl_c_after_kernels_have_run(tallybn, endless, tmp_path):
    screen, terminal = pty.openpty()
    shown = bytearray()

    def shows(text):
        while select.select([screen], [], [], 0)[0]:
            shown.extend(os.read(screen, 4096))
        return text in shown

    with tallybn.start(*endless, "--sum", "-o", "out", stderr=terminal) as process:
        try:
            wait_until(lambda: shows(b"%"))
            process.send_signal(signal.SIGINT)
            assert process.wait(60) == 130
        finally:
            process.kill()
    wait_until(lambda: shows(b"tallybn: interrupted"))
    assert [path.name for path in tmp_path.iterdir()] == ["wide.csv"]
    os.close(screen)
    os.close(terminal)


def test_no_progress_elsewhere(tallybn, endless):
    with tallybn.start(*endless, "--json") as process:
        try:
            assert json.loads(process.stdout.read(9) + b":0}") == {"scores": 0}
            deadline = time.monotonic() + 1
            while time.monotonic() < deadline:
                process.stdout.read(1 << 16)
            process.send_signal(signal.SIGINT)
            assert process.communicate(timeout=60)[1] == b"tallybn: interrupted\n"
        finally:
            process.kill()
