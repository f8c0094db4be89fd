"""The first pass proposes, with the benefit of the doubt, and both passes together decide."""

from collections.abc import Callable
from dataclasses import replace

from kouling.decoder.history import LEAD_IN_SECONDS, Excerpt, History
from kouling.decoder.search import Search
from kouling.decoder.verdict import Verdict
from kouling.events import Reason

Ruling = Callable[[Excerpt, Search], list[Verdict]]  # in the order of time
_FINAL = (Reason.NOT_ALONE, Reason.LONG_PAUSE, Reason.NEGATED)
_SURE_STOP = 3.0  # log-odds over the threshold amid speech


def verified(history: History, search: Search, start: int, end: int, rule: Ruling) -> list[Verdict]:
    """What `rule` makes of these frames, which `search` has followed."""
    excerpt = history.excerpt(start, end)
    verdicts = rule(excerpt, search)
    if not (excerpt.is_screening and verdicts):
        return verdicts
    first = verdicts[0]
    is_stop = bool(first.command and first.command.stop)
    is_hopeless = first.log_odds < first.threshold or first.rejected in _FINAL
    if is_hopeless or (is_stop and _is_sure(excerpt, first)):
        return [replace(first, threshold=first.threshold + excerpt.slack(is_stop))]
    if not is_stop:  # which may lean on the commands before it
        start = max(first.start - 2 * excerpt.timing.frames(LEAD_IN_SECONDS), start)
    excerpt = history.with_second_pass(start, end)
    return rule(excerpt, search.again(start, excerpt.scores))


def _is_sure(excerpt: Excerpt, stop: Verdict) -> bool:
    """Such a stop does not wait for the second pass."""
    if stop.rejected or stop.measures is None:
        return False
    thresholds = excerpt.confidence.for_language(stop.measures).thresholds
    return stop.log_odds >= thresholds.stop_in_speech + _SURE_STOP
