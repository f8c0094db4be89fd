"""From a GMM's alignments to a trained network with its HMMs."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import lru_cache, partial
from pathlib import Path

import numpy as np

from kouling_host.acoustic.inventory import Inventory
from kouling_host.acoustic.mixtures import Mixtures
from kouling_host.acoustic.model import Model
from kouling_host.acoustic.network import TONES, Network
from kouling_host.features.cache import cache_folder
from kouling_host.features.front_ends import network_front_end
from kouling_host.training.hmms import Aligned, Hmms
from kouling_host.training.network import starts, targets
from kouling_host.training.network.targets import Examples
from kouling_host.training.recordings import Recordings
from kouling_host.training.reestimation import count_visits

_ROUND_FRAMES = 120_000  # an hour
_FRESH_RATE, _ONWARD_RATE = 4e-3, 1.5e-3


@dataclass(frozen=True)
class NetworkSettings:
    rounds: int  # each makes an hour of new scenes, and trains on it and on the hour before
    round_frames: int = _ROUND_FRAMES


def train_network(
    recordings: Recordings,
    inventory: Inventory,
    settings: NetworkSettings,
    seed: int,
    start: Model | None = None,
) -> tuple[Network, Hmms]:
    """`start` lends its network, and its Gaussians become the background."""
    from kouling_host.training.network.fitting import fit

    lookahead = start.network.lookahead if start and start.network else starts.LOOKAHEAD
    scenes = lru_cache(2)(
        partial(_scenes, recordings, inventory, lookahead, settings.round_frames, seed)
    )
    rng = np.random.default_rng(seed)
    if start is None or start.network is None:
        network, mixtures = starts.random_start(scenes(0), inventory.state_count, rng)
    else:
        network = start.network
        mixtures = starts.gaussians_for(network, start.mixtures, scenes(0), inventory, rng)
    visits = count_visits(scenes(0).labels[:, 0].astype(np.int64), inventory.state_count)
    network, mixtures = fit(
        network,
        mixtures,
        inventory.state_units,
        lambda number: targets.concatenated([scenes(max(number - 1, 0)), scenes(number)]),
        settings.rounds,
        _ONWARD_RATE if start else _FRESH_RATE,
        _checkpoint(settings, [scenes(0).features, scenes(0).labels, network.entry], mixtures),
    )
    return network, Hmms(inventory, mixtures, visits)


def without_tone_prior(network: Network, data: Sequence[Aligned]) -> Network:
    """A command's tones are given, so the corpus's rarer ones must not count against it."""
    frames = sum(np.bincount(a.alignment.tones, a.alignment.durations, TONES + 1) for a in data)
    logs = np.log1p(np.asarray(frames)[1:TONES])  # the neutral tone is never asked for
    bias = network.exit_bias.copy()
    bias[network.embedding_size :][: len(logs)] -= logs - logs.mean()
    return replace(network, exit_bias=bias)


def _scenes(
    recordings: Recordings,
    inventory: Inventory,
    lookahead: int,
    frames: int,
    seed: int,
    number: int,
) -> Examples:
    rng, front_end = np.random.default_rng([seed, number]), network_front_end()
    maker = recordings.scene_maker(rng)
    parts: list[Examples] = []
    while frames > 0:
        parts.append(targets.examples(maker.scene(rng), inventory, front_end, lookahead))
        frames -= len(parts[-1].labels)
    return targets.concatenated(parts)


def _checkpoint(
    settings: NetworkSettings, arrays: Sequence[np.ndarray], mixtures: Mixtures
) -> Path:
    """Named for the first round's scenes and the start, which any change of input alters."""
    digest = hashlib.sha256(repr(settings).encode())
    for array in (*arrays, mixtures.bounds):
        digest.update(array.tobytes())
    return cache_folder() / "checkpoints" / f"{digest.hexdigest()[:24]}.pt"
