"""A recording as far as the layers that adaptation leaves alone can take it."""

from dataclasses import replace

import numpy as np

from kouling_host.acoustic.model import Model
from kouling_host.acoustic.network import LOOKAHEAD, STRIDE
from kouling_models.arrays import Floats, Samples
from kouling_models.front_end import HOP


def fixed_part(model: Model, samples: Samples, pause_frames: int = 0) -> Floats:
    """(T, width): a GMM's features, or what enters a network's last layer.

    `pause_frames` of silence follow, as they do when the robot's stream ends.
    """
    if model.network is None:
        return model.front_end.features(np.pad(samples, (0, pause_frames * HOP)))
    features = model.front_end.features(
        np.pad(samples, (0, (pause_frames + LOOKAHEAD) * STRIDE * HOP))
    )
    width = len(model.network.exit)
    bare = replace(
        model.network, exit=np.eye(width, dtype=np.float32), exit_bias=np.zeros(width, np.float32)
    )
    return bare.outputs(features)[LOOKAHEAD:]


def outputs(model: Model, fixed: Floats) -> Floats:
    """The frames that the Gaussians score and, after them, a network's other outputs."""
    if model.network is None:
        return model.observations(fixed)
    return fixed @ model.network.exit + model.network.exit_bias


def observations(model: Model, fixed: Floats) -> Floats:
    return outputs(model, fixed)[:, : model.mixtures.means.shape[1]]
