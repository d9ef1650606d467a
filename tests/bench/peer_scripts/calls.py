"""Usage: calls.py CALLS

Times functions of the installed Python package. CALLS is JSON: by name, a function, its operands
and its keywords. A CSV file is given to it as a pandas frame. Prints each call's CPU seconds,
`python` in all and `library` within the C functions.
"""

import json
import sys
import time
import warnings
from functools import cache
from pathlib import Path
from typing import Any
from unittest.mock import patch

import pandas as pd

import tallybn
from tallybn._session import Session


@cache
def operand_of(word: str) -> Any:
    if not word.endswith(".csv"):
        return word
    if Path(word).name.startswith("numbers"):
        return pd.read_csv(word)
    frame = pd.read_csv(word, dtype="category", na_values="?")
    return frame.astype({name: int for name in ("id", "time") if name in frame})


def measure(function: str, operands: list[str], keywords: dict[str, Any]) -> dict[str, float]:
    spent, call = {"library": 0.0}, Session.call

    def timed(*arguments: Any) -> None:
        start = time.process_time()
        call(*arguments)
        spent["library"] += time.process_time() - start

    values = list(map(operand_of, operands))
    with patch.object(Session, "call", timed):
        start = time.process_time()
        getattr(tallybn, function)(*values, **keywords)
        return spent | {"python": time.process_time() - start}


if __name__ == "__main__":
    warnings.simplefilter("ignore", tallybn.Notice)
    tallybn.count({"warm": ["a", "b"]}, "warm")
    print(json.dumps({name: measure(*call) for name, call in json.loads(sys.argv[1]).items()}))
