"""Where training starts from: random weights, or a model that already knows speech."""

import numpy as np

from kouling_host.acoustic.inventory import SILENCE_STATE, Inventory
from kouling_host.acoustic.mixtures import Mixtures
from kouling_host.acoustic.network import KERNEL, SPEECH_HEADS, STACKED, TONES, Network
from kouling_host.training.network.targets import Examples
from kouling_models.arrays import Floats
from kouling_models.pitch import PITCH_FEATURES

LOOKAHEAD = 6  # as far as the pause after a command allows, with no added delay
_BLOCKS, _WIDTH, _HIDDEN, _EMBEDDING = 8, 160, 320, 64
_BACKGROUND_GAUSSIANS = 128


def random_start(
    sample: Examples, states: int, rng: np.random.Generator
) -> tuple[Network, Mixtures]:
    def matrix(*shape: int, gain: float = 1.0) -> Floats:
        return rng.normal(0, gain / np.sqrt(shape[-2]), shape)

    spread = sample.features.std(axis=0) + 1e-3
    # High cepstra vary least and matter least, so they are only partly scaled up.
    spread[1:-PITCH_FEATURES] = np.sqrt(spread[1:-PITCH_FEATURES] * spread[2])
    filters = matrix(_BLOCKS, KERNEL, _WIDTH, gain=0.7)
    filters[:LOOKAHEAD, -2] += 0.7
    filters[LOOKAHEAD:, -1] += 0.7
    network = Network(
        feature_mean=sample.features.mean(axis=0),
        feature_scale=1 / spread,
        entry=matrix(STACKED * len(spread), _WIDTH),
        entry_bias=np.zeros(_WIDTH),
        filters=filters,
        widen=matrix(_BLOCKS, _WIDTH, _HIDDEN),
        widen_bias=np.zeros((_BLOCKS, _HIDDEN)),
        narrow=matrix(_BLOCKS, _HIDDEN, _WIDTH, gain=0.5),
        exit=matrix(_WIDTH, _EMBEDDING + TONES + SPEECH_HEADS, gain=0.5),
        exit_bias=np.zeros(_EMBEDDING + TONES + SPEECH_HEADS),
        lookahead=LOOKAHEAD,
    )
    means = rng.normal(0, 0.1, (states, _EMBEDDING))
    priors = np.log(np.bincount(sample.labels[:, 0], minlength=states) + 1.0)
    return network, Mixtures(means, np.ones_like(means), priors, np.arange(states + 1))


def gaussians_for(
    network: Network,
    general: Mixtures,
    sample: Examples,
    inventory: Inventory,
    rng: np.random.Generator,
) -> Mixtures:
    """Gaussians for new units on a trained `network`, whose own ones become the background."""
    embeddings = network.outputs(sample.features)[:, : network.embedding_size]
    states = sample.labels[:, 0]
    counts = np.bincount(states, minlength=inventory.state_count) + 1.0
    sums = np.zeros((inventory.state_count, embeddings.shape[1]))
    np.add.at(sums, states, embeddings)
    means, sizes = list((sums / counts[:, None])[:, None]), np.ones(len(counts), np.int64)
    if (background := inventory.background_state) is not None:
        speech = rng.permutation(general.means[general.owners != SILENCE_STATE])
        means[background] = speech[:_BACKGROUND_GAUSSIANS]
        sizes[background] = len(means[background])
    stacked = np.concatenate(means)
    log_weights = np.repeat(np.log(counts / sizes), sizes)
    return Mixtures(
        stacked, np.ones_like(stacked), log_weights, np.concatenate([[0], np.cumsum(sizes)])
    )
