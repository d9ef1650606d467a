"""The `tallybn` command of a wheel. It stands outside the package, so that it imports no NumPy."""

import os
import signal
import sys


def main() -> None:
    # Python ignores these, and the program would inherit that.
    for number in (signal.SIGPIPE, signal.SIGXFSZ):
        signal.signal(number, signal.SIG_DFL)
    program = os.path.join(os.path.dirname(__file__), "tallybn", "lib", "tallybn")
    os.execv(program, ["tallybn", *sys.argv[1:]])
