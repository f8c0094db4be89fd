"""Working through a corpus so that one bad clip neither ends the run nor passes unseen."""

import logging
from collections.abc import Callable, Iterable, Sequence
from typing import ParamSpec, TypeVar

from kouling_models.errors import KoulingError
from kouling_models.manifest import Clip

MAX_LISTED = 20

Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")

log = logging.getLogger(__name__)


def attempt(
    work: Callable[Arguments, Result], *args: Arguments.args, **kwargs: Arguments.kwargs
) -> Result | KoulingError:
    """The result of `work`, or its error as a value that a worker process can send back."""
    try:
        return work(*args, **kwargs)
    except KoulingError as error:
        return error


def skip_bad_clips(
    clips: Sequence[Clip], outcomes: Iterable[Result | KoulingError]
) -> list[tuple[Clip, Result]]:
    """The clips that gave a result, each with it. The rest are reported, or refused if most."""
    good, faults = [], []
    for clip, outcome in zip(clips, outcomes, strict=True):
        if isinstance(outcome, KoulingError):
            faults.append(f"{clip.origin}: {outcome}" if clip.origin else str(outcome))
        else:
            good.append((clip, outcome))
    if len(faults) > len(good):
        raise KoulingError(
            f"{len(faults):,} of {len(clips):,} clips cannot be used; `kouling-host check` "
            f"lists them. The first is {faults[0]}"
        )
    for fault in faults[:MAX_LISTED]:
        log.warning("Skipped %s", fault)
    if faults:
        rest = "; `kouling-host check` lists them all" if len(faults) > MAX_LISTED else ""
        log.warning("Skipped %s of %s clips%s.", f"{len(faults):,}", f"{len(clips):,}", rest)
    return good
