"""The teacher and its students. Whisper tiny stands in for Whisper small, for speed."""

import importlib.util
from dataclasses import replace

import numpy as np
import pytest

from kouling.decoder.runtime import StreamingGraph
from kouling_host.acoustic.inventory import Inventory
from kouling_host.acoustic.model import load_model
from kouling_host.acoustic.network import TONES
from kouling_host.acoustic.quantising import with_int8_products
from kouling_host.acoustic.whisper_weights import WHISPER_TINY
from kouling_host.lexicon.units import UnitKind
from kouling_host.recipes import distil_model
from kouling_host.training.network.settings import DistillationSettings
from kouling_host.training.recordings import OwnSounds
from kouling_models.errors import KoulingError
from kouling_models.formats.manifest import read_manifest
from requirements import require
from stored import FIXTURES


@pytest.fixture(autouse=True)
def torch():
    require(importlib.util.find_spec("torch"), "PyTorch")
    import torch

    torch.set_num_threads(1)
    torch.manual_seed(0)
    return torch


def test_integer_products_follow_the_floats_despite_large_channels(torch):
    from kouling_host.training.network.low_rank import LowRankLinear

    frozen, x, pull = torch.nn.Linear(96, 64), torch.randn(3, 50, 96), torch.randn(3, 50, 64)
    x[..., 7] = 300 + 20 * x[..., 7]
    frozen.weight.data[:, 7] /= 20
    results = []
    for in_integers in (False, True):
        torch.manual_seed(1)
        layer, own = LowRankLinear(frozen, 4, in_integers), x.clone().requires_grad_()
        layer.up.data.normal_(0, 0.01)
        y = layer(own)
        gradients = torch.autograd.grad(y, [own, layer.up, layer.down, layer.bias], pull)
        results.append([y - y.mean((0, 1)), *gradients])
    for exact, rough in zip(*results, strict=True):
        assert (exact - rough).norm() < 0.03 * exact.norm()


def test_soft_labels_mix_the_losses_of_hard_ones(torch):
    from kouling_host.training.network.losses import FrameLoss, LossWeights, SoftLabels

    inventory = Inventory.untied(UnitKind.PHONE, {"b-": 1, "-a": 2, "AA": 1}, {})
    soft = SoftLabels(2, 5 + TONES, 0.25, torch.device("cpu"))
    logits, tones = torch.randn(1, 5), torch.randn(1, TONES)

    def loss(state, tone, frame, labels=None):
        own = FrameLoss(inventory, LossWeights(), labels)
        return own(logits, tones, torch.tensor([[state, tone, frame]]))[0].item()

    soft.note(torch.tensor([1]), 50 * torch.tensor([[0, 0, 0, 1.0, 0, 0, 1, 0, 0, 0]]))
    assert loss(1, 4, 1, soft) == pytest.approx(0.75 * loss(1, 4, 1) + 0.25 * loss(3, 2, 1))
    assert loss(1, 4, 0, soft) == loss(1, 4, 0)
    soft.forget()
    assert loss(1, 4, 1, soft) == loss(1, 4, 1)


def test_a_stored_teacher_scores_as_it_was_trained(torch, tmp_path, monkeypatch):
    from kouling_host.training.network import distillation

    # In floats throughout, since Whisper magnifies rounding until it has been trained with it.
    monkeypatch.setattr(distillation, "has_bfloat16", lambda _: True)
    monkeypatch.setattr(with_int8_products, "__wrapped__", lambda graph: graph)
    module = distillation._teacher(12, DistillationSettings(2, teacher=WHISPER_TINY), None)
    features, model = torch.randn(60, 65), load_model("zh")
    before = module(features).detach().numpy()
    for name, weight in module.named_parameters():
        weight.data += 0.02 * torch.randn_like(weight) * name.endswith(".up")
    after = module(features).detach().numpy()
    teacher = distillation._as_stored(module, WHISPER_TINY, model.second_pass)
    with pytest.raises(KoulingError, match="not those that the model was trained from"):
        replace(teacher, digest="0").encoder()
    replace(model, teacher=teacher).save(tmp_path / "model")
    graph = load_model(tmp_path / "model").with_teacher().second_pass.encoder
    resumed = distillation._teacher(12, DistillationSettings(2, teacher=WHISPER_TINY), teacher)
    for found in (StreamingGraph(graph)(features.numpy()), resumed(features).detach().numpy()):
        assert np.abs(found - after).mean() < 0.05 * np.abs(before - after).mean()


def test_both_passes_learn_beside_a_teacher_and_forget_little(data, monkeypatch):
    monkeypatch.setattr("kouling_host.recipes.calibrate", lambda model, *_: model)
    clips, old, saved = read_manifest(data / "zh-read/train.csv")[:40], load_model("zh"), []
    settings = DistillationSettings(2, 1, WHISPER_TINY)
    settings = replace(settings, students=replace(settings.students, epoch_frames=1200))
    distil_model(old, clips, OwnSounds(), settings, 0, saved.append)
    assert saved[0].teacher.size == WHISPER_TINY
    samples = clips[0].read()[:24_000]

    def logits(model):
        first = model.observations(model.front_end.features(samples))
        second = model.second_pass
        rescored = StreamingGraph(second.encoder)(second.front_end.features(samples))
        return model.mixtures.log_likelihoods(first), rescored

    for before, after in zip(logits(old), logits(saved[0]), strict=True):
        assert 0.9 < np.corrcoef(before.ravel(), after.ravel())[0, 1] < 0.99999


def test_a_model_with_no_second_pass_is_refused():
    model = load_model(FIXTURES / "format-3/gmm.model")
    with pytest.raises(KoulingError, match="distil needs zh"):
        distil_model(model, [], OwnSounds(), DistillationSettings(2), 0, print)
    with pytest.raises(KoulingError, match="--large needs a model with a teacher"):
        model.with_teacher()
