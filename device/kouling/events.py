"""What the recogniser reports. Times are seconds from the start of the stream."""

from dataclasses import dataclass
from enum import StrEnum


@dataclass(frozen=True)
class CommandEvent:
    command: str  # spelt as in the commands file
    id: int
    stop: bool
    start: float
    end: float
    decided: float  # the end of the last sample that the decision needed
    confidence: float  # 0 to 1


class Reason(StrEnum):
    NO_MATCH = "it sounds like no command"
    LOW_CONFIDENCE = "the confidence is under the threshold"
    NEAR_TIE = "another command fits nearly as well"
    NOT_ALONE = "it was part of longer speech"
    NOT_ARMED = "the wake word was not said first"


@dataclass(frozen=True)
class Rejection:
    """Speech that moved nothing, with the command that came nearest, if any."""

    candidate: str | None
    reason: Reason
    start: float
    end: float
    confidence: float
