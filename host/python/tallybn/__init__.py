"""Bayesian networks, learned from contingency tables that are counted in OpenCL kernels.

Each command of the `tallybn` program is a function here, and each of its flags a keyword.
"""

import importlib
from typing import TYPE_CHECKING

from ._confidence import Audit, audit, rank_scores
from ._counting import Device, count, devices, info
from ._filling import fill
from ._inference import Comparison, Evidence, Prediction, compare, evidence, predict
from ._learning import HiddenFit, Learned, fit, learn
from ._library import DeviceError, Notice, lib, text_of
from ._memory import Memory, MemoryTest, load_memory, memory
from ._model import Model, convert, load
from ._sampling import forecast, sample
from ._scoring import ParentSets, Scorer, parent_sets, score

if TYPE_CHECKING:
    from . import pgmpy as pgmpy
    from . import sklearn as sklearn

__version__ = text_of(lib.tbn_version())

__all__ = [
    "Audit",
    "Comparison",
    "Device",
    "DeviceError",
    "Evidence",
    "HiddenFit",
    "Learned",
    "Memory",
    "MemoryTest",
    "Model",
    "Notice",
    "ParentSets",
    "Prediction",
    "Scorer",
    "audit",
    "compare",
    "convert",
    "count",
    "devices",
    "evidence",
    "fill",
    "fit",
    "forecast",
    "info",
    "learn",
    "load",
    "load_memory",
    "memory",
    "parent_sets",
    "predict",
    "rank_scores",
    "sample",
    "score",
]


def __getattr__(name: str) -> object:
    """The adapters import their hosts, so they are loaded when they are first used."""
    if name not in ("pgmpy", "sklearn"):
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return importlib.import_module(f".{name}", __name__)
