"""Whether one match is sure enough to move the robot."""

from dataclasses import replace
from itertools import pairwise

from kouling.decoder.confidence import DROWNED, measures_in, noise_beside, with_rivals
from kouling.decoder.endpoint import LONGEST_INNER_PAUSE_SECONDS, LONGEST_PAUSE_SECONDS
from kouling.decoder.history import Excerpt
from kouling.decoder.search import WIDEST_MARGIN, Match, Search
from kouling.decoder.verdict import Verdict, adjusted, values_of
from kouling.events import Reason
from kouling_models.commands.command_set import Command
from kouling_models.formats.confidence import OF_ITS_LENGTH
from kouling_models.formats.graph import NONE


def judge_movement(
    excerpt: Excerpt,
    search: Search,
    match: Match,
    room: tuple[int, int],
    command: Command,
    sensitivity: float,
    is_crowded: bool,
) -> Verdict:
    """`room` is the frames between its neighbours in the row."""
    margins = search.margins(match, room[1])
    values = measures_in(excerpt, match, margin=margins[NONE])
    odds, thresholds = excerpt.confidence.of(values)
    usual = adjusted(thresholds.movement, command, sensitivity)
    threshold = usual + is_crowded * thresholds.crowded - excerpt.slack()
    slots = values_of(command, match)
    verdict = Verdict(match.start, match.end, None, command, match, values, odds, threshold, slots)
    if _is_broken(excerpt, match):
        return replace(verdict, rejected=Reason.LONG_PAUSE)
    # A swell in a crowd's noise has pauses around it too, and no rival fits it any better.
    is_drowned = max(noise_beside(excerpt, match)) >= DROWNED[1]
    if odds < (least := threshold + (is_drowned and not is_crowded) * thresholds.crowded):
        return replace(verdict, rejected=Reason.LOW_CONFIDENCE, threshold=least)
    if excerpt.is_screening:
        return verdict
    if margins[NONE] < thresholds.tie:
        return replace(verdict, rejected=Reason.NEAR_TIE)
    if len(slots) < len(match.codes):
        return replace(verdict, rejected=Reason.OUT_OF_RANGE)
    parts = (
        excerpt.confidence.of(measures_in(excerpt, match, span, margins.get(slot, WIDEST_MARGIN)))
        for slot, span in _spans(match).items()
    )
    if min(margins.values()) < thresholds.tie or any(
        part < adjusted(own.value, command, sensitivity) for part, own in parts
    ):
        return replace(verdict, rejected=Reason.UNSURE_VALUE)
    values = with_rivals(values, excerpt, match, room)
    against = excerpt.confidence.against_rivals(values)
    odds = min(odds, *(against.pop(name, odds) for name in OF_ITS_LENGTH))
    longer_or_shorter = min(against.values(), default=odds)
    if odds < threshold:
        verdict = replace(verdict, rejected=Reason.LOW_CONFIDENCE)
    elif longer_or_shorter < usual:
        verdict = replace(verdict, rejected=Reason.UNLISTED, threshold=usual)
    return replace(verdict, measures=values, log_odds=min(odds, longer_or_shorter))


def _spans(match: Match) -> dict[int, tuple[int, int]]:
    """The frames that say each value."""
    spans: dict[int, tuple[int, int]] = {}
    for arc, start, end in match.arcs:
        if (slot := int(match.graph.slot[arc])) != NONE:
            spans[slot] = spans.get(slot, (start,))[0], end
    return spans


def _is_broken(excerpt: Excerpt, match: Match) -> bool:
    frames, longest = excerpt.timing.frames, LONGEST_INNER_PAUSE_SECONDS
    return any(
        start - end >= frames(LONGEST_PAUSE_SECONDS) or excerpt.longest_quiet(end, start) > longest
        for (_, _, end), (_, start, _) in pairwise(match.arcs)
        if start - end > frames(longest)
    )
