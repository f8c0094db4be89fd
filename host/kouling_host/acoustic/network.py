"""The streaming network, as plain arrays. It turns features into frames for the Gaussians."""

from dataclasses import dataclass

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from kouling_models.arrays import Floats

STRIDE = 3  # feature frames to one network frame
STACKED = 6  # feature frames that the first layer sees
KERNEL = 5  # network frames that a block sees
SECOND_LOOK = 12  # network frames after hearing a frame, when its speech is judged again
TONES = 5
SPEECH_HEADS = 2
NORM_EPSILON = 1e-5


@dataclass(frozen=True, eq=False)
class Network:
    """B residual blocks of width C: a filter over time for each channel, then two layers."""

    feature_mean: Floats  # (F,)
    feature_scale: Floats  # (F,)
    entry: Floats  # (STACKED * F, C)
    entry_bias: Floats  # (C,)
    filters: Floats  # (B, KERNEL, C)
    widen: Floats  # (B, C, H)
    widen_bias: Floats  # (B, H)
    narrow: Floats  # (B, H, C)
    exit: Floats  # (C, D + TONES + 2): embedding; logits of tones, coming and earlier speech
    exit_bias: Floats
    lookahead: int  # network frames; each of this many blocks waits for one

    @property
    def embedding_size(self) -> int:
        return len(self.exit_bias) - TONES - SPEECH_HEADS

    @property
    def hindsight(self) -> int:
        """Frames by which the judgement of earlier speech lags the other outputs."""
        return SECOND_LOOK - self.lookahead

    @property
    def arrays(self) -> dict[str, Floats]:
        return {name: value for name, value in vars(self).items() if name != "lookahead"}

    def outputs(self, features: Floats) -> Floats:
        """Row j describes network frame j - lookahead of a stream that starts with `features`."""
        x = np.pad(
            (features - self.feature_mean) * self.feature_scale, ((STACKED - STRIDE, 0), (0, 0))
        )
        stacked = sliding_window_view(x, STACKED, axis=0)[::STRIDE].swapaxes(1, 2)
        x = stacked.reshape(len(stacked), -1) @ self.entry + self.entry_bias
        for block, taps in enumerate(self.filters):
            past = sliding_window_view(np.pad(x, ((KERNEL - 1, 0), (0, 0))), KERNEL, axis=0)
            mixed = _normalised(np.einsum("tck,kc->tc", past, taps))
            hidden = np.maximum(mixed @ self.widen[block] + self.widen_bias[block], 0)
            x = past[:, :, -2 if block < self.lookahead else -1] + hidden @ self.narrow[block]
        return np.asarray(_normalised(x) @ self.exit + self.exit_bias)


def _normalised(x: Floats) -> Floats:
    centred = x - x.mean(axis=1, keepdims=True)
    return np.asarray(
        centred / np.sqrt(np.square(centred).mean(axis=1, keepdims=True) + NORM_EPSILON)
    )
