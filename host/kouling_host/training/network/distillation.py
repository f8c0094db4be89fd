"""Training a teacher, and a model's two passes on what it hears.

The passes join in the teacher's last epochs, where its posteriors cost nothing more, and go on from
the finished teacher. Each posterior is from before the teacher learnt that frame's label.
"""

from dataclasses import replace
from functools import partial
from pathlib import Path

import torch
from torch import nn

from kouling_host.acoustic.model import Model
from kouling_host.acoustic.network import STRIDE, TONES, SecondPass
from kouling_host.acoustic.teacher import Teacher
from kouling_host.acoustic.whisper_weights import WHISPER_TINY, WhisperSize
from kouling_host.training.network import starts, trainer, whisper
from kouling_host.training.network.checkpoint import digest
from kouling_host.training.network.examples import Examples
from kouling_host.training.network.fitting import Learner, Schedule, best_device, fit, has_bfloat16
from kouling_host.training.network.losses import (
    FirstPassLoss,
    FrameLoss,
    LossWeights,
    SecondPassLoss,
    SoftLabels,
)
from kouling_host.training.network.low_rank import LowRankLinear, make_low_rank
from kouling_host.training.network.onnx_files import exported
from kouling_host.training.network.settings import DistillationSettings
from kouling_host.training.recordings import Recordings


def distil(
    model: Model,
    recordings: tuple[Recordings, Recordings],
    settings: DistillationSettings,
    seed: int,
    folder: Path,
) -> Model:
    """`recordings` are for training and for validation. The result is not calibrated."""
    network, second_pass, students = model.network, model.second_pass, settings.students
    assert network and second_pass  # noqa: PT018
    examples = partial(trainer.examples, model.inventory, students)
    validation = examples(seed, recordings[1], 0, trainer.VALIDATION_SHARE)
    # A run that goes on from another must not hear the same speech again.
    make = partial(examples, int(digest(seed, network.exit), 16))
    torch.manual_seed(seed)
    device, outputs = best_device(), model.inventory.state_count + TONES
    soft = SoftLabels(2 * students.epoch_frames, outputs, settings.soft_share, device)
    loss, soft_loss = (FrameLoss(model.inventory, LossWeights(), own) for own in (None, soft))
    teacher = SecondPassLoss(_teacher(outputs, settings, model.teacher), loss, soft).to(device)
    first = FirstPassLoss(*starts.as_trained(model, network), model.mixtures, soft_loss).to(device)
    second = SecondPassLoss(whisper.as_trained(second_pass.encoder, WHISPER_TINY), soft_loss).to(
        device
    )
    # The exported tones are less their priors, which the training must not unlearn.
    tones = trainer.tone_priors(make(recordings[0], 0, 0.25))
    for bias in (first.tone_bias, second.tone_bias, teacher.tone_bias):
        bias += bias.new_tensor(tones)
    joining = int(settings.head_start * settings.epochs)

    def pupils() -> list[Learner]:
        rate = students.continued_rate
        own = trainer.first_learner(first, network.lookahead, rate, students)
        return [own, trainer.second_learner(second, students)]

    teaching = _learner(teacher, settings, soft)
    learners = [teaching, *(replace(pupil, joins=joining) for pupil in pupils())]
    origin = seed, network.exit, validation.labels, *recordings[0].sounds.arrays
    name = digest(replace(settings, later_epochs=0), *origin)
    schedule = Schedule(settings.epochs, rise=settings.warm_up / settings.epochs)
    fit(learners, partial(make, recordings[0]), validation, schedule, folder / f"{name}.pt")
    if settings.later_epochs:
        teacher.requires_grad_(False)
        fit(
            [replace(teaching, optimisers=()), *pupils()],
            partial(examples, int(name, 16), recordings[0]),
            validation,
            Schedule(settings.later_epochs),
            folder / f"{digest(settings, *origin)}.pt",
        )
    for bias in (first.tone_bias, second.tone_bias, teacher.tone_bias):
        bias -= bias.new_tensor(tones)
    return replace(
        model,
        network=trainer.network_of(first, network.lookahead),
        mixtures=first.mixtures().in_single_precision(),
        second_pass=trainer.second_pass_of(second.encoder),
        teacher=_as_stored(teacher.encoder, settings.teacher, second_pass),
    )


def _teacher(
    outputs: int, settings: DistillationSettings, start: Teacher | None
) -> whisper.WhisperEncoder:
    module, device = whisper.pretrained(settings.teacher, outputs), best_device()
    names = [name for name, layer in module.named_modules() if isinstance(layer, nn.Linear)]
    in_integers = device.type == "cpu" and not has_bfloat16(device)
    make_low_rank(module, names[1:-1], settings.rank, in_integers)
    if start and start.size == settings.teacher:
        weights = start.whole_weights()
        for name in names[1:-1]:
            weights[f"{name}.up"], weights[f"{name}.down"] = start.factors(f"{name}.weight")
        module.load_state_dict({name: torch.tensor(weights[name]) for name in module.state_dict()})
    return module


def _learner(module: SecondPassLoss, settings: DistillationSettings, soft: SoftLabels) -> Learner:
    groups: dict[float, list[nn.Parameter]] = {}
    for name, weight in module.encoder.named_parameters():
        is_new = name.endswith((".up", ".down")) or name.startswith("exit.")
        rate = settings.change_rate if is_new else settings.pretrained_rate
        groups.setdefault(rate, []).append(weight)
    optimisers = [
        torch.optim.AdamW(weights, rate, (0.9, 0.98), weight_decay=0, fused=True)
        for rate, weights in groups.items()
    ]
    crops = partial(Examples.crops, batch_frames=settings.batch_frames)
    return Learner("teacher", module, optimisers, crops, before_epoch=soft.forget)


def _as_stored(module: whisper.WhisperEncoder, size: WhisperSize, like: SecondPass) -> Teacher:
    changes = {
        f"{name}.weight": (layer.up.detach().cpu().numpy(), layer.down.detach().cpu().numpy())
        for name, layer in module.named_modules()
        if isinstance(layer, LowRankLinear)
    }
    plain = whisper.pretrained(size, module.exit.out_features)
    plain.load_state_dict(module.state_dict(), strict=False)
    graph = exported(plain, torch.zeros(4 * STRIDE, like.front_end.dimension))
    return Teacher.of(size, graph, changes)
