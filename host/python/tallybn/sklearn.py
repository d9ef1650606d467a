"""A Bayesian network as a scikit-learn classifier."""

from collections.abc import Mapping
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import (
    check_consistent_length,
    check_is_fitted,
    column_or_1d,
    validate_data,
)

from . import keywords
from ._frames import Column, arcs_in, column_names, named_cells, spare_name
from ._inference import posteriors_of, predict_rows
from ._job import Job
from ._learning import learn_table
from ._library import Array, label_of


class Classifier(ClassifierMixin, BaseEstimator):  # type: ignore[misc]
    """Learns one network over the features and the class, and predicts the class's posterior.

    Features may be text, categories or numbers, which are binned, and may have gaps. A value that
    the training rows lacked counts as a gap.

    The parameters are keywords of `tallybn.learn`, and `options` holds any others. Since `score`
    is a classifier's method, that keyword is `structure_score` here. With `augmented`, the class
    is a parent of every feature; without, a score may leave a class of many states with no arcs.
    `model_` is the network, in which the class is `target_`.
    """

    def __init__(
        self,
        *,
        structure_score: str | None = None,
        ess: float | None = None,
        search: str | None = None,
        max_parents: int | None = None,
        augmented: bool = True,
        bins: int | None = None,
        seed: int | None = None,
        device: str | int | None = None,
        options: Mapping[str, Any] | None = None,
    ) -> None:
        self.structure_score = structure_score
        self.ess = ess
        self.search = search
        self.max_parents = max_parents
        self.augmented = augmented
        self.bins = bins
        self.seed = seed
        self.device = device
        self.options = options

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.string = tags.input_tags.categorical = True
        return tags

    def _columns(self, X: Any, reset: bool) -> dict[str, Any]:
        """A frame keeps its types. Features are matched by place, as everywhere in scikit-learn."""
        is_frame = hasattr(X, "columns")
        checks = {"dtype": None, "ensure_all_finite": "allow-nan"}
        X = validate_data(self, X, reset=reset, skip_check_array=is_frame, **checks)
        cells = [cells for _, cells in named_cells(X)]
        names = getattr(self, "feature_names_in_", [f"x{i}" for i in range(len(cells))])
        return dict(zip(names, cells, strict=True))

    def fit(self, X: Any, y: ArrayLike) -> Self:
        columns = self._columns(X, reset=True)
        if y is None:
            raise ValueError("Classifier requires y to be passed, but the target y is None")
        self.target_ = spare_name(str(getattr(y, "name", None) or "class").strip(), columns)
        y = column_or_1d(y, warn=True)
        check_consistent_length(X, y)
        if np.any(pd.isna(np.asarray(y))):
            raise ValueError("Input y contains NaN; leave out the rows that have no class")
        check_classification_targets(y)
        self.classes_, codes = np.unique(y, return_inverse=True)
        labels = [label_of(value).strip() or '""' for value in self.classes_]
        options: dict[str, Any] = {
            "score": self.structure_score,
            **{
                k: getattr(self, k)
                for k in ("ess", "search", "max_parents", "bins", "seed", "device")
            },
            **(self.options or {}),
        }
        columns[self.target_] = Column(codes, labels=labels, declared=True)
        with Job(options, keywords.Learn) as job:
            table = job.read(columns, tidy=True)
            if self.augmented:
                arcs = [(self.target_, x) for x in column_names(table) if x != self.target_]
                job.keywords["require"] = arcs_in(job.keywords.get("require", [])) + arcs
            self.model_ = learn_table(job, table, job.options("learn"), columns)
        return self

    def predict_proba(self, X: Any) -> Array:
        check_is_fitted(self)
        columns, model = self._columns(X, reset=False), self.model_
        # A row's own class is never evidence. With one, a model that uses no feature has a column.
        anything = np.zeros(len(next(iter(columns.values()))), np.int8)
        columns[self.target_] = Column(anything, labels=model.states[self.target_])
        reading = {k: v for k, v in (self.options or {}).items() if k in ("spelling", "decimal")}
        with Job(reading, keywords.Table, device=False) as job:
            table = job.read_states(columns, model, allow_unknown=True)
            return posteriors_of(predict_rows(job, model, table, model.nodes.index(self.target_)))

    def predict(self, X: Any) -> Array:
        best = self.predict_proba(X).argmax(axis=1)
        return np.asarray(self.classes_[best])
