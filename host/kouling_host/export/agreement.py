"""How closely a quantised bundle follows the float one, on the demo's synthetic speech."""

from dataclasses import dataclass

import numpy as np

from kouling.decoder.scorer import score_clip
from kouling.demo.speech import demo_clips
from kouling.recognizer import recognize_clip
from kouling_models.bundle import Bundle
from kouling_models.graph import SPEECH


@dataclass(frozen=True)
class Agreement:
    same_state: float  # share of the frames of speech
    frames: int
    same_choice: int
    clips: int

    def __str__(self) -> str:
        return (
            f"Agreement with the float model, on synthetic Mandarin: the same best state in "
            f"{self.same_state:.1%} of {self.frames} frames, and the same forced choice for "
            f"{self.same_choice} of {self.clips} clips"
        )


def agreement(quantised: Bundle, exact: Bundle) -> Agreement:
    clips = [clip.read() for clip in demo_clips()]
    rough, fine = (
        np.concatenate([score_clip(b, clip) for clip in clips]) for b in (quantised, exact)
    )
    speech, columns = fine[:, SPEECH] >= np.median(fine[:, SPEECH]), exact.graph.score_column
    same = rough[speech][:, columns].argmax(axis=1) == fine[speech][:, columns].argmax(axis=1)
    choices = [
        {recognize_clip(b, clip, forced=True).command for b in (quantised, exact)} for clip in clips
    ]
    return Agreement(float(same.mean()), len(same), sum(len(c) == 1 for c in choices), len(clips))
