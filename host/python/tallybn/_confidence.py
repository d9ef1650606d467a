"""How far to trust a network or a score."""

from dataclasses import dataclass
from typing import Unpack

from . import keywords
from ._frames import Data, Frame, frame_of
from ._job import Job
from ._library import Pointer, array_of, ffi, fields_of, lib, listed, text_of
from ._native import MACROS
from ._network import Source, arcs_of, network_of, node_names

DEFAULT_SCORES = tuple(MACROS["TBN_DEFAULT_SCORES"].split(","))


@dataclass(frozen=True)
class Audit:
    """How far a table supports a network."""

    arcs: Frame  # from, to, gain, cmi, p_value, flagged
    score_name: str
    score: float
    rows: int
    divergence: float  # of the data from the graph, in nats a row
    model_divergence: float  # and from the model's own tables

    # From a table in time, where all the above is the transition network's.
    initial: "Audit | None"
    time_adds: Frame | None  # node, dl, dq_aic, dq_bic, drift


def _time_adds(found: Pointer, like: object) -> Frame:
    names = node_names(found.graph)
    nodes = array_of(found.nodes, len(names))
    (moving,) = nodes["weight"].nonzero()
    fields = {"dl": "likelihood", "dq_aic": "aic", "dq_bic": "bic", "drift": "drift"}
    columns = {title: nodes[field][moving] for title, field in fields.items()}
    return frame_of({"node": [names[node] for node in moving]} | columns, like)


def audit_of(found: Pointer, score_name: str, like: object) -> Audit:
    ends = arcs_of(found.graph)
    arcs = array_of(found.arcs, len(ends))
    columns = {
        "from": [start for start, _ in ends],
        "to": [end for _, end in ends],
        "gain": arcs["gain"],
        "cmi": arcs["dependence"]["information"],
        "p_value": arcs["dependence"]["p_value"],
        "flagged": arcs["flagged"],
    }
    return Audit(
        arcs=frame_of(columns, like),
        score_name=score_name,
        initial=audit_of(found.initial, score_name, like) if found.initial else None,
        time_adds=_time_adds(found, like) if found.initial else None,
        **fields_of(found, "score", "rows", "divergence", "model_divergence"),
    )


def audit(model: Source, data: Data, **options: Unpack[keywords.Audit]) -> Audit:
    """Gives each arc's gain and information. The score is by default the model's own."""
    network = network_of(model)
    with Job(options, keywords.Audit) as job:
        settings = job.options("learn")
        if "score" not in job.keywords:
            inherited = ffi.addressof(settings, "score")
            has_prior = "prior_network" in job.keywords
            job.call(lib.tbn_model_lend_score, job.context, network._pointer, has_prior, inherited)
            job.fill(settings.score)
        table = job.read(data, network, tidy=True)
        arguments = (job.device, table, network._pointer, settings)
        found = job.make(lib.tbn_model_audit, job.context, *arguments)
        return audit_of(found, text_of(settings.score.name), data)


def rank_scores(
    data: Data,
    *,
    scores: keywords.Names = DEFAULT_SCORES,
    folds: int = lib.TBN_DEFAULT_FOLDS,
    **options: Unpack[keywords.RankScores],
) -> Frame:
    """Ranks scores, such as "bic" and "bdeu:10", by cross-validated log-loss, best first."""
    if options.get("score"):
        raise TypeError("name the scores to rank with scores, such as ['bic', 'bdeu']")
    labels = listed(scores)
    with Job(options, keywords.RankScores) as job:
        settings = job.options("learn")
        ranked = job.array("tbn_score_options", [settings.score] * len(labels))
        for i, label in enumerate(labels):
            job.call(lib.tbn_score_options_parse, job.context, job.string(label), ranked + i)
        arguments = (job.device, job.read(data, tidy=True), settings, ranked, len(labels), folds)
        found = job.make(lib.tbn_rank_scores, job.context, *arguments)
        lines = array_of(found.scores, found.count)
        columns = {
            "score": [labels[index] for index in lines["index"]],
            "log_loss": lines["log_loss"],
            "behind": lines["log_loss"] - lines["log_loss"][0],
            "standard_error": lines["standard_error"],
            "arcs": lines["arcs"],
        }
        return frame_of(columns, data)
