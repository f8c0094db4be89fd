"""The training loop: fresh scenes each round, and a checkpoint after each."""

import io
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import torch

from kouling_host.acoustic.mixtures import Mixtures
from kouling_host.acoustic.network import STRIDE, Network
from kouling_host.parallel import report
from kouling_host.training.network.module import NetworkModule
from kouling_host.training.network.optimiser import OrthogonalMomentum
from kouling_host.training.network.targets import Examples
from kouling_models.arrays import Ints
from kouling_models.files import write_atomic

_CHUNK_FRAMES, _BATCH_CHUNKS = 160, 24
_WEIGHT_DECAY = 0.03


@contextmanager
def _without_denormals() -> Iterator[None]:
    """They are very slow. The setting is the whole thread's, so it must not outlast training."""
    torch.set_flush_denormal(True)
    try:
        yield
    finally:
        torch.set_flush_denormal(False)


@_without_denormals()
def fit(
    network: Network,
    mixtures: Mixtures,
    state_units: Ints,
    make_round: Callable[[int], Examples],
    rounds: int,
    peak_rate: float,
    checkpoint: Path,
) -> tuple[Network, Mixtures]:
    """Train on `make_round(0)` to `make_round(rounds - 1)`, resuming from `checkpoint`."""
    module = NetworkModule(network, mixtures, state_units)
    matrices = module.matrices()
    others = [
        p for p in module.parameters() if p.requires_grad and all(p is not m for m in matrices)
    ]
    optimisers = [
        OrthogonalMomentum(matrices, peak_rate, _WEIGHT_DECAY),
        torch.optim.AdamW(others, peak_rate, betas=(0.9, 0.98), weight_decay=0.005),
    ]
    saved_parts: list[torch.nn.Module | torch.optim.Optimizer] = [module, *optimisers]
    done = 0
    if checkpoint.exists():
        done, states = torch.load(checkpoint, weights_only=True)
        for part, state in zip(saved_parts, states, strict=True):
            part.load_state_dict(state)
        report(f"Resuming after round {done} of {rounds}")
    for number in range(done, rounds):
        steps = _batches(make_round(number), np.random.default_rng(number))
        losses = []
        for step, (features, labels) in enumerate(steps):
            rate = peak_rate * _schedule((number + (step + 0.5) / len(steps)) / rounds)
            module.zero_grad()
            loss = module.loss(features, labels)
            loss.backward()
            for optimiser in optimisers:
                optimiser.param_groups[0]["lr"] = rate
                optimiser.step()
            losses.append(loss.item())
        buffer = io.BytesIO()
        torch.save((number + 1, [part.state_dict() for part in saved_parts]), buffer)
        write_atomic(checkpoint, buffer.getvalue())
        report(f"Network: round {number + 1} of {rounds}, loss {np.mean(losses):.3f}")
    checkpoint.unlink(missing_ok=True)
    return module.to_arrays()


def _schedule(share_done: float) -> float:
    """Warm up, hold, then fall in a line."""
    return min(share_done / 0.015, 1.0, 0.01 + (1 - share_done) / 0.7)


def _batches(
    examples: Examples, rng: np.random.Generator
) -> list[tuple[torch.Tensor, torch.Tensor]]:
    chunks = len(examples.labels) // _CHUNK_FRAMES
    frames = chunks * _CHUNK_FRAMES
    features = examples.features[: frames * STRIDE].reshape(chunks, _CHUNK_FRAMES * STRIDE, -1)
    labels = examples.labels[:frames].reshape(chunks, _CHUNK_FRAMES, -1)
    groups = np.array_split(rng.permutation(chunks), max(chunks // _BATCH_CHUNKS, 1))
    return [(torch.from_numpy(features[g]), torch.from_numpy(labels[g])) for g in groups]
