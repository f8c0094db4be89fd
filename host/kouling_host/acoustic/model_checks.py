"""Checks that a loaded model's parts fit together. The compiled loops trust these sizes."""

from typing import TYPE_CHECKING

import numpy as np

from kouling_host.acoustic.inventory import SILENCE_STATE, SILENCE_UNIT, Inventory
from kouling_host.acoustic.mixtures import Mixtures
from kouling_host.acoustic.network import SPEECH_HEADS, STRIDE, TONES, Network
from kouling_host.acoustic.speaker_space import SpeakerSpace
from kouling_host.acoustic.whisper_weights import WHISPER_SMALL, WHISPER_TINY
from kouling_host.lexicon.units import SILENCE
from kouling_models.formats.checks.common import check_commands, check_front_end
from kouling_models.formats.checks.parts import MAX_LOOKAHEAD, check_confidence, check_word_list
from kouling_models.formats.checks.values import (
    TINY,
    WHOLE,
    check_array,
    check_count,
    check_number,
    check_texts,
    require,
    up_to,
)

if TYPE_CHECKING:
    from kouling_host.acoustic.model import Model

MAX_STATES = 20_000
MAX_GAUSSIANS = 500_000
MAX_WIDTH = 4096  # of a network's layer
_MAX_POSITIONS = 100  # in one unit


def check_model(model: "Model") -> None:
    check_texts("its recipe or a speaker", model.provenance.recipe, *model.provenance.speakers)
    check_number("its hours of speech", model.provenance.hours, 0, 1e7)
    check_front_end(model.front_end)
    check_confidence(model.confidence)
    if model.second_pass:
        require(model.network, "it has a second pass, and no network")
        check_front_end(model.second_pass.front_end)
        check_confidence(model.second_pass.confidence)
    if model.teacher:
        require(model.second_pass, "it has a teacher, and no second pass")
        require(
            model.teacher.size in (WHISPER_TINY, WHISPER_SMALL), "its teacher is of an unknown size"
        )
        check_confidence(model.teacher.confidence)
    if model.commands:
        check_commands(model.commands)
    (states,) = check_array("stay", model.stay, (up_to(MAX_STATES),), low=TINY, high=1 - 1e-6)
    check_array("priors", model.priors, (states,), low=TINY, high=1)
    _check_inventory(model.inventory, states)
    if model.second_pass and (tuning := model.second_pass.tuning) is not None:
        check_array("second_pass.tuning", tuning, (2, states + TONES + 1, up_to(MAX_WIDTH)))
    for listed in model.word_lists.values():
        check_word_list(listed, int(model.inventory.lengths.sum()))
    size = features = model.front_end.dimension
    if model.network:
        _check_network(model.network, features)
        size = model.network.embedding_size
    _check_mixtures("mixtures", model.mixtures, states, size)
    if model.transform is not None:
        require(model.network is None, "it has both a network and a transform")
        check_array("transform", model.transform, (features + 1, features))
    if model.space:
        _check_space(model.space, states, size, features, model.network is not None)


def _check_inventory(inventory: Inventory, states: int) -> None:
    names, lengths, tying = inventory.names, inventory.lengths, inventory.tying
    check_texts("a unit's name", *names)
    require(names[:1] == (SILENCE,), "its first unit is not silence")
    require(len(set(names)) == len(names), "two units have the same name")
    check_array("inventory.lengths", lengths, (len(names),), WHOLE, 1, _MAX_POSITIONS)
    check_array("inventory.tokens", inventory.tokens, (len(names),), WHOLE, low=0)
    contexts = 1 if tying.shape[1:2] == (1,) else len(names)
    shape = (int(lengths.sum()), contexts, contexts)
    check_array("inventory.tying", tying, shape, WHOLE, 0, states - 1)
    require(tying.max() == states - 1, "inventory.tying leaves out the last state")
    is_own = lengths[SILENCE_UNIT] == 1 and (tying[0] == SILENCE_STATE).all()
    require(is_own and (tying[1:] != SILENCE_STATE).all(), "silence has no state of its own")


def _check_mixtures(name: str, mixtures: Mixtures, states: int, size: int) -> None:
    count, _ = check_array(f"{name}.means", mixtures.means, (up_to(MAX_GAUSSIANS), size))
    check_array(f"{name}.variances", mixtures.variances, (count, size), low=TINY)
    check_array(f"{name}.log_weights", mixtures.log_weights, (count,))
    bounds = mixtures.bounds
    check_array(f"{name}.bounds", bounds, (states + 1,), WHOLE, 0, count)
    is_divided = bounds[0] == 0 and bounds[-1] == count and np.diff(bounds).min() > 0
    require(is_divided, f"{name}.bounds does not give each state its Gaussians")


def _check_network(network: Network, features: int) -> None:
    sizes = up_to(MAX_WIDTH)
    width, outputs = check_array(
        "network.exit", network.exit, (sizes, sizes[TONES + SPEECH_HEADS :])
    )
    check_array("network.exit_bias", network.exit_bias, (outputs,))
    check_count("lookahead", network.lookahead, 0, MAX_LOOKAHEAD // STRIDE + 1)
    hidden = network.hidden(np.zeros((STRIDE, features), np.float32))
    check_array("the encoder's output", hidden, (1, width))


def _check_space(
    space: SpeakerSpace, states: int, size: int, features: int, has_network: bool
) -> None:
    check_array("space.sounds", space.sounds, (states,), WHOLE, 0, MAX_STATES)
    sounds = int(space.sounds.max()) + 1
    voices, _, _ = check_array("space.voices", space.voices, (range(MAX_WIDTH), sounds, size))
    check_array("space.speakers", space.speakers, (range(10**7), voices))
    check_array("space.feature_means", space.feature_means, (sounds, features))
    check_array("space.feature_variances", space.feature_variances, (sounds, features), low=TINY)
    optional: list[tuple[str, tuple[int | range, ...], bool]] = [
        ("whitener", (size, size), has_network),
        ("centroids", (states, size), has_network),
        ("clusters", (up_to(MAX_WIDTH), sounds, size), space.cat is not None),
    ]
    for name, shape, is_needed in optional:
        array = getattr(space, name)
        require((array is not None) == is_needed, f"space.{name} is missing or out of place")
        if is_needed:
            check_array(f"space.{name}", array, shape)
    for name, mixtures in (("space.sat", space.sat), ("space.cat", space.cat)):
        if mixtures:
            _check_mixtures(name, mixtures, states, size)
