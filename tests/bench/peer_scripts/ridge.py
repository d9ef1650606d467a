"""Usage: python ridge.py TRAIN TEST LAGS

One ridge fit of the one-hot state on its one-hot lags. Only a second call of `fit` is timed, since
the first also pays for fresh pages of memory.
"""

import json
import sys
import time

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray
from sklearn.linear_model import Ridge


def design(path: str, lags: int) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    """Each lag has one column fewer than the states, as ours has."""
    series = np.loadtxt(path, dtype=np.int64, delimiter=",", skiprows=1, usecols=1)
    one_hot = np.eye(series.max() + 1)[series]
    windows = sliding_window_view(one_hot[:-1, 1:], lags, axis=0)
    return windows.reshape(len(windows), -1), one_hot[lags:]


lags = int(sys.argv[3])
inputs, targets = design(sys.argv[1], lags)
Ridge().fit(inputs, targets)
start = time.perf_counter()
ridge = Ridge().fit(inputs, targets)
seconds = time.perf_counter() - start

inputs, targets = design(sys.argv[2], lags)
chances = np.maximum(ridge.predict(inputs), 1e-3)
log_loss = -np.log((chances * targets).sum(axis=1) / chances.sum(axis=1)).mean()
print(json.dumps({"seconds": seconds, "log_loss": log_loss}))
