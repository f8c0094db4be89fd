import importlib.util
from dataclasses import replace

import numpy as np
import pytest

from beeps import write_beeps
from kouling.recognizer import recognize_clip
from kouling_host.acoustic.inventory import Inventory
from kouling_host.acoustic.model import load_model
from kouling_host.export.compiler import compile_bundle
from kouling_host.lexicon.units import UnitKind
from kouling_host.training.made_up import made_up_word
from kouling_host.training.network import starts
from kouling_host.training.network.recipe import NetworkSettings
from kouling_host.training.network.targets import Examples
from kouling_host.training.pieces import Piece, pause
from kouling_host.training.recipe import Recipe
from kouling_host.training.recipes import TrainingPlan, train_model
from kouling_host.training.recordings import OwnSounds
from kouling_models.commands_file import read_commands
from kouling_models.manifest import read_manifest
from requirements import require


@pytest.fixture(autouse=True)
def torch():
    require(importlib.util.find_spec("torch"), "PyTorch")
    import torch

    torch.set_num_threads(1)
    return torch


def random_examples(number):
    rng = np.random.default_rng(number)
    return Examples(rng.normal(size=(960, 23)).astype(np.float32), rng.integers(2, size=(320, 4)))


def test_the_module_equals_the_network_in_numpy(torch):
    from kouling_host.training.network.module import NetworkModule

    zh, features = load_model("zh"), random_examples(0).features
    module = NetworkModule(zh.network, zh.mixtures, zh.inventory.state_units)
    outputs = module(torch.from_numpy(features)[None])[0].detach().numpy()
    np.testing.assert_allclose(outputs, zh.network.outputs(features), atol=2e-3)
    np.testing.assert_allclose(
        module.to_arrays()[1].log_weights, zh.mixtures.log_weights, atol=1e-4
    )


def test_steps_are_nearly_orthogonal(torch):
    from kouling_host.training.network.optimiser import orthogonalised

    matrix = np.random.default_rng(0).normal(size=(30, 12)) * np.geomspace(1, 20, 12)
    left, _, right = np.linalg.svd(matrix, full_matrices=False)
    step = orthogonalised(torch.from_numpy(matrix)).numpy()
    np.testing.assert_allclose(left.T @ step @ right.T, np.eye(12), atol=0.35)


def test_an_interrupted_run_resumes_to_the_same_weights(tmp_path):
    from kouling_host.training.network.fitting import fit

    def interrupted(number):
        if number == 2:
            raise KeyboardInterrupt
        return random_examples(number)

    def only_the_last(number):
        assert number == 2
        return random_examples(number)

    start = (*starts.random_start(random_examples(0), 2, np.random.default_rng(0)), np.arange(2))
    unbroken, _ = fit(*start, random_examples, 3, 1e-3, tmp_path / "a")
    with pytest.raises(KeyboardInterrupt):
        fit(*start, interrupted, 3, 1e-3, tmp_path / "b")
    resumed, _ = fit(*start, only_the_last, 3, 1e-3, tmp_path / "b")
    np.testing.assert_allclose(resumed.widen, unbroken.widen, atol=1e-6)
    assert np.abs(resumed.widen - start[0].widen).max() > 1e-4
    assert np.float32(1e-30) * np.float32(1e-10) > 0  # denormals are back


def test_whole_words_are_learnt_on_top_of_the_shipped_network(tmp_path):
    clips = read_manifest(write_beeps(tmp_path / "train", "abc", takes=3, seed=0))
    commands = read_commands(tmp_path / "train/commands.txt")
    plan = TrainingPlan(Recipe.NET, commands, network=NetworkSettings(4, round_frames=12_000))
    bundle = compile_bundle(train_model(clips, plan), commands)
    tests = [c for c in read_manifest(write_beeps(tmp_path, "x", 5, seed=1)) if c.text != "other"]
    heard = [recognize_clip(bundle, clip.read(), forced=True).command for clip in tests]
    assert heard == [clip.text for clip in tests]


def test_sub_word_units_are_learnt_from_sentences(data):
    clips = read_manifest(data / "zh-read/train.csv")[:60]
    sounds = OwnSounds(foreign=read_manifest(data / "en-read/train.csv")[:3])
    settings = NetworkSettings(3, round_frames=15_000)
    model = train_model(
        clips, TrainingPlan(Recipe.NET, network=settings, sounds=sounds, calibrated=False)
    )
    assert model.priors[model.inventory.background_state] > 0.005
    frames = model.observations(model.front_end.features(clips[0].read()))
    units = model.inventory.state_units[model.mixtures.log_likelihoods(frames).argmax(axis=1)]
    assert (units[:8] == 0).all()
    assert len(set(units.tolist())) > 4


def test_foreign_talk_becomes_a_sound_that_no_command_has(data):
    zh = load_model("zh")
    inventory = zh.inventory

    def share_heard_as_foreign(manifest):
        clips = read_manifest(data / manifest)[::60]
        frames = np.concatenate([zh.observations(zh.front_end.features(c.read())) for c in clips])
        states = zh.mixtures.log_likelihoods(frames).argmax(axis=1)
        return np.mean(states[states != 0] == inventory.background_state)

    assert share_heard_as_foreign("en-read/test.csv") > 0.5
    assert share_heard_as_foreign("zh-read/test.csv") < 0.1


def test_a_background_unit_leaves_every_other_state_as_it_was():
    old = Inventory.untied(UnitKind.PHONE, {"b-": 1, "-a": 3}, {})
    old = replace(old, tying=np.random.default_rng(0).permutation(45).reshape(5, 3, 3))
    new, units = old.with_background(), np.arange(3)
    assert new.background_state == old.state_count == new.state_count - 1
    for left, as_if in [(1, 1), (2, 2), (3, 0)]:
        found = new.states(units, np.array(0), np.array(left), np.array(2))
        assert (found == old.states(units, np.array(0), np.array(as_if), np.array(2))).all()


@pytest.mark.parametrize("seed", range(60))
def test_a_made_up_word_is_all_background_and_as_long_as_its_labels(seed):
    rng = np.random.default_rng(seed)

    def word(unit):
        frames = int(rng.integers(13, 70))
        labels = replace(pause(frames).alignment, units=np.array([unit], np.int32))
        envelope = np.exp(-np.square(np.linspace(*rng.uniform(-9, 9, 2), 80 * frames)) / 9)
        return Piece((rng.normal(size=80 * frames) * envelope).astype(np.float32), labels)

    made = made_up_word(word(1), word(1 + seed % 3), 9, rng)
    assert made.alignment.units.tolist() == [0, 9, 0]
    assert len(made.samples) == 80 * made.alignment.durations.sum()
    assert np.isfinite(made.samples).all()
