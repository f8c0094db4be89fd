import importlib.util

import numpy as np
import pytest

from beeps import write_beeps
from kouling.recognizer import recognize_clip
from kouling_host.acoustic.model import load_model
from kouling_host.export.compiler import compile_bundle
from kouling_host.training.network import starts
from kouling_host.training.network.recipe import NetworkSettings
from kouling_host.training.network.targets import Examples
from kouling_host.training.recipe import Recipe
from kouling_host.training.recipes import TrainingPlan, train_model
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
    plan = TrainingPlan(
        Recipe.NET, network=NetworkSettings(3, round_frames=15_000), calibrated=False
    )
    model = train_model(clips, plan)
    frames = model.observations(model.front_end.features(clips[0].read()))
    units = model.inventory.state_units[model.mixtures.log_likelihoods(frames).argmax(axis=1)]
    assert (units[:8] == 0).all()
    assert len(set(units.tolist())) > 4
