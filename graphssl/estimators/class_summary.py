"""A fitted model in a few plain sentences, for someone who has to decide whether to use its labels."""

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from graphssl._utils.notes import Option
from graphssl._utils.wording import counted, listed, whole_percent
from graphssl.estimators.homophily import describe_homophily
from graphssl.estimators.results import Caution, Tabulated, against_guess
from graphssl.models.class_estimates import Estimate, share_estimate
from graphssl.models.class_model import ClassModel
from graphssl.models.error import ErrorEstimate
from graphssl.review.audited_classes import audited_estimates
from graphssl.review.findings import Findings
from graphssl.review.suspects import suspects
from graphssl.tasks import UNLABELED

if TYPE_CHECKING:
    from graphssl.estimators.class_results import ClassResults

# The width of its interval past which an estimated share is little more than a guess.
_VAGUE_SHARE = 0.33
# Random labels hardly ever reach this `Selection.unlikeness`.
_PLAINLY_CHOSEN = 0.2
_NAMED_GROUPS, _EXAMPLES = 3, 3


def summarize(results: "ClassResults", row_names: Sequence[Any]) -> Iterator[str]:
    """How good the labels are, the class shares, the weak, untested and missing classes, and what to do next."""
    model, error, rows = results.model, results.estimate, results.model.scored_rows
    classes = results.given.task.names[results.given.known].tolist()
    source, all_classes, (shares, lows, highs) = _shares(results)
    commonest, is_complete = int(shares.argmax()), not results.audit.is_open.any()
    is_vague = highs[commonest] - lows[commonest] > _VAGUE_SHARE
    if results.is_audited:
        yield from _audited_verdict(error, results.findings)
    elif is_complete:
        yield "Every row has a label, so there is no error to estimate."
        yield from _wrong_labels(model)
    elif len(results.audit.rows) and len(rows.truth) and np.isnan(error.rate):
        yield "The error cannot be estimated, since most labels are the model's own earlier predictions."
    elif len(model.samples.labeled):
        yield from _verdict(error, len(rows.truth), model.selection.unlikeness())
    else:
        yield "No row has a label, so the predictions rest on the class names alone and their error is unknown."
    if results.is_audited or (len(rows.truth) and not is_complete):
        yield _comparison(
            error, all_classes[commonest], (1 - highs[commonest], 1 - lows[commonest]) if is_vague else None
        )

    yield from results.describe_audit()
    yield from _network(model)

    named = [
        f"{all_classes[code]} {whole_percent(shares[code])}{_between(lows[code], highs[code])}"
        for code in np.argsort(-shares, kind="stable")
    ]
    yield Tabulated(f"Class shares ({source}): {listed(named)}.")
    if is_vague and not results.is_audited:
        yield Tabulated(f"These shares are uncertain. If you know them, pass {Option('class_shares')}.")

    n_hidden, n_found = _tested_and_found(results)
    recall = n_found / np.maximum(n_hidden, 1)
    weak = [code for code in np.argsort(recall, kind="stable") if 2 * n_found[code] < n_hidden[code]]
    if weak:
        first, *others = weak
        found = [f"{classes[first]} ({_recovered(n_found[first], n_hidden[first], results.is_audited)})"]
        found += [f"{classes[code]} ({n_found[code]} of {n_hidden[code]})" for code in others]
        yield f"Weak {_classes(weak)}: {listed(found, 5)}."
    untested, name_only = (np.flatnonzero(rows.class_counts == count).tolist() for count in (1, 0))
    untested = [code for code in untested if not n_hidden[code]]
    if name_only and len(model.samples.labeled):
        yield f"Untested {_classes(name_only)}, known only by name: {listed([classes[at] for at in name_only], 5)}."
    if untested and len(rows.truth):
        yield f"Untested {_classes(untested)}, with only one label: {listed([classes[code] for code in untested], 5)}."
    yield from _missing_classes(results, row_names)
    if results.groups and not error.uncovered:
        yield "Next: label the examples of each possible missing class, and some of the rows that `suggest` lists."
    elif is_complete and len(suspects(model)[0]):
        yield "Next: check the labels that `suspects` lists."
    elif not is_complete:
        yield "Next: " + _advice(error, name_only + untested + weak, model.codes[model.samples.unlabeled], classes)


def _shares(results: "ClassResults") -> tuple[str, list[Any], Estimate]:
    """Where the class shares come from, their classes, and the shares."""
    classes, codes, given = results.given.task.names, results.given.codes, results.model.knowledge.class_shares
    if results.is_audited:
        return "audited", classes.tolist(), audited_estimates(results.findings)[0]
    if given is None and (codes != UNLABELED).all():
        counted_shares = np.bincount(codes, minlength=len(classes)) / len(codes)
        return "counted", classes.tolist(), (counted_shares, counted_shares, counted_shares)
    source = "estimated" if given is None else "given" if np.isnan(given).sum() < 2 else "partly given"
    return source, classes[results.given.known].tolist(), share_estimate(results.model)


def _tested_and_found(results: "ClassResults") -> tuple[np.ndarray, np.ndarray]:
    """For each class of the model, its tested rows and those predicted rightly: in the audit, or else when hidden."""
    if results.is_audited:
        counts, known = results.confusions().to_numpy(), results.given.known
        return counts.sum(axis=1)[known], counts.diagonal()[known]
    rows, n_classes = results.model.scored_rows, len(results.given.known)
    is_found = results.model.calibration(rows.hidden).argmax(axis=1) == rows.truth
    return np.bincount(rows.truth, minlength=n_classes), np.bincount(rows.truth[is_found], minlength=n_classes)


def _missing_classes(results: "ClassResults", row_names: Sequence[Any]) -> Iterator[str]:
    given, is_free = results.given, results.audit.is_free
    counts = np.bincount(given.codes[given.is_withheld], minlength=len(given.task.names))
    if len(unknown := np.setdiff1d(np.flatnonzero(counts), given.known)):
        named = [f"{given.task.names[code]} ({counted(counts[code], 'row')})" for code in unknown]
        yield (
            f"Never predicted, since only audit rows or unreadable pictures have that label: {listed(named, 5)}. "
            "Label other rows of the same class."
        )
    noun = "row" if results.model.knowledge.network is None else "node"
    for rows in results.groups[:_NAMED_GROUPS]:
        # A label on an audit row would teach the model nothing.
        examples = [row_names[row] for row in rows[np.argsort(~is_free[rows], kind="stable")[:_EXAMPLES]]]
        yield Tabulated(
            f"Possible missing class: a group of {counted(len(rows), noun)} resembles no label, "
            f"such as {noun}s {listed(examples)}."
        )
    if len(results.groups) > _NAMED_GROUPS:
        yield Tabulated(f"Found {counted(len(results.groups) - _NAMED_GROUPS, 'more such group')}.")


def _audited_verdict(error: ErrorEstimate, findings: Findings) -> Iterator[str]:
    low, high = error.interval
    yield (
        f"Audited error: {whole_percent(error.rate)} (exact 90% interval {low:.1%} to {high:.1%}), "
        f"from {findings.n_wrong:,} wrong among {counted(len(findings.checked), 'random row')}."
    )
    if error.uncovered:
        yield Caution(
            f"The labels cover only part of the data: {error.uncovered:.0%} of the other rows are unlike them."
        )


def _network(model: ClassModel) -> Iterator[str]:
    if (network := model.knowledge.network) is None:
        return
    graph, n_unreached = network.graph, int(np.count_nonzero(~model.reached))
    yield " ".join(
        [f"The network has {counted(graph.n_vertices, 'node')} and {counted(graph.n_edges, 'edge')}.", *network.notes]
    )
    yield describe_homophily(graph, model.samples)
    if n_unreached:
        yield f"No label reaches {counted(n_unreached, 'node')} along the edges, so the confidence there is lower."


def _wrong_labels(model: ClassModel) -> Iterator[str]:
    if len(chances := model.label_noise.chances):
        yield describe_wrong_labels(chances)


def describe_wrong_labels(chances: np.ndarray) -> str:
    """How many of some labels are wrong, from the probability that each is."""
    n_wrong, labels = round(float(chances.sum())), counted(len(chances), "tested label")
    if not n_wrong:
        return f"Probably at most one of the {labels} is wrong."
    return f"About {n_wrong:,} of the {labels} {'is' if n_wrong == 1 else 'are'} probably wrong."


def _verdict(error: ErrorEstimate, n_hidden: int, unlikeness: float) -> Iterator[str]:
    if not n_hidden:
        yield "The error cannot be estimated from one label a class."
        return
    low, high = error.interval
    yield (
        f"Estimated error: {whole_percent(error.rate)} (90% interval {low:.0%} to {high:.0%}), "
        f"from hiding {counted(n_hidden, 'label')} in turn."
    )
    if error.uncovered:
        yield Caution(
            f"The interval is wide because the labels cover only part of the data: {error.uncovered:.0%} of the "
            "unlabelled rows are unlike the labelled ones, and may even be of other classes."
        )
    elif unlikeness > _PLAINLY_CHOSEN:
        yield "The interval is wide because the labelled rows do not look like a random sample. An audit narrows it."


def _comparison(error: ErrorEstimate, commonest: Any, interval: tuple[float, float] | None) -> str:
    rate = (
        f"somewhere from {interval[0]:.0%} to {interval[1]:.0%}"
        if interval
        else f"about {whole_percent(error.guess_rate)}"
    )
    return against_guess(f"Always guessing the commonest class, {commonest}, would err {rate}.", error.beats_guess)


def _recovered(n_found: int, n_hidden: int, is_audited: bool) -> str:
    count = f"only {n_found}" if n_found else "none"
    rows, when = (counted(n_hidden, "audited row"), "") if is_audited else (counted(n_hidden, "label"), " when hidden")
    return f"{count} of {rows} {'were' if n_found > 1 else 'was'} predicted correctly{when}"


def _advice(error: ErrorEstimate, lacking: Sequence[int], predicted: np.ndarray, classes: Sequence[Any]) -> str:
    if error.uncovered:
        return "label some rows at random from all over the data, or those that `suggest` lists."
    if findable := [classes[code] for code in lacking if code in predicted]:
        return f"check and label some rows that are predicted as {listed(findable, 3)}, or those that `suggest` lists."
    if lacking:
        names = listed([classes[code] for code in lacking], 3)
        return f"no unlabelled row is predicted as {names}. Look for examples, or label the rows that `suggest` lists."
    return "check the rows with the lowest confidence. To lower the error, label those that `suggest` lists."


def _classes(codes: Sequence[int]) -> str:
    return "class" if len(codes) == 1 else "classes"


def _between(low: float, high: float) -> str:
    """An interval, rounded outward. A rare class's gets a decimal, and a given share has none."""
    scale, digits = (1000, 1) if high < 0.1 else (100, 0)
    ends = (f"{end / scale:.{digits}%}" for end in (np.floor(low * scale), np.ceil(high * scale)))
    return f" ({' to '.join(ends)})" if low < high else ""
