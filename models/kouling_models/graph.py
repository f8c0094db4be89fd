"""The search graph, and the layout of the evidence that the scorer gives for each frame."""

from dataclasses import dataclass

from kouling_models.arrays import Floats, Ints

# Columns of evidence. Those after FIXED_COLUMNS belong to the graph's places.
SPEECH = 0  # probability that the frame is speech
SPEECH_COMING = 1  # probability of speech in the last COMING_FRAMES of the lookahead
SPEECH_EARLIER = 2  # probability of speech `Timing.hindsight` frames ago, given what followed
BACKGROUND = 3  # score of anything but a command, against the best state
CERTAIN = 4  # always 1, for a place that has no tone
FIXED_COLUMNS = 5
COMING_FRAMES = 3

PAUSE = -1  # the `unit` of an optional pause between syllables


@dataclass(frozen=True, eq=False)
class Graph:
    """One left-to-right chain of places for each phrase: a command, or an alias of one."""

    bounds: Ints  # (phrases + 1,) where each chain starts
    command: Ints  # (phrases,) index into the command set
    unit: Ints  # (places,) which unit of its phrase a place belongs to, or PAUSE
    log_stay: Floats  # (places,)
    log_leave: Floats  # (places,)
    score_column: Ints  # (places,) the state's score against the background
    unit_column: Ints  # (places,) the probability of the place's unit
    tone_column: Ints  # (places,) the probability of its tone
