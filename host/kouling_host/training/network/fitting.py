"""The training loop: new augmented speech each epoch, then a validation figure and a checkpoint."""

import io
import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
import torch
from threadpoolctl import threadpool_limits
from torch import nn
from torch.utils.data import DataLoader

from kouling_host.parallel import report
from kouling_host.training.network.examples import Batch, Examples
from kouling_models.formats.atomic import write_atomic

_CORES_PER_WORKER = 4  # about what keeps the training supplied
_LARGEST_GRADIENT = 5.0


@dataclass(frozen=True)
class Learner:
    name: str
    module: nn.Module  # a batch to its loss and accuracy
    optimisers: Sequence[torch.optim.Optimizer]
    batches: Callable[[Examples, np.random.Generator], Iterable[Batch]]
    joins: int = 0  # its first epoch; its schedule starts there
    before_epoch: Callable[[], None] = lambda: None


@dataclass(frozen=True)
class Schedule:
    """The learning rate rises, holds, and then falls in a line. These are shares of the run."""

    epochs: int
    rise: float = 0.01875
    fall: float = 0.7

    def factor(self, epoch: float) -> float:
        done = epoch / self.epochs
        return min(done / self.rise, 1.0, 0.01 + (1 - done) / self.fall)


@cache
def best_device() -> torch.device:
    if torch.cuda.is_available():
        try:
            torch.ones(1, device="cuda").add(1).item()
            return torch.device("cuda")
        except RuntimeError as error:  # as when this build has no kernels for that GPU
            report(f"Training on the CPU, since the GPU fails: {str(error).splitlines()[0]}")
    return torch.device("cpu")


def fit(
    learners: Sequence[Learner],
    make_epoch: Callable[[int], Examples],
    validation: Examples,
    schedule: Schedule,
    checkpoint: Path,
) -> None:
    """Train on `make_epoch(0)` and onward, resuming from `checkpoint`, which is left in place."""
    parts: list[Any] = [part for x in learners for part in (x.module, *x.optimisers)]
    done = 0
    if checkpoint.exists():
        done, states = torch.load(checkpoint, "cpu", weights_only=True)
        for part, state in zip(parts, states, strict=True):
            part.load_state_dict(state)
        report(f"Resuming after epoch {done} of {schedule.epochs}")
    with _tuned_processor() as workers:
        numbers = range(done, schedule.epochs)
        for number, examples in zip(numbers, _ahead(make_epoch, numbers, workers), strict=True):
            figures = []
            for learner in (x for x in learners if x.joins <= number):
                own = replace(schedule, epochs=schedule.epochs - learner.joins)
                loss = _train(learner, examples, number - learner.joins, own)
                with torch.no_grad():
                    batches = learner.batches(validation, np.random.default_rng(0))
                    accuracy = np.mean([_forward(learner, batch)[1].item() for batch in batches])
                figures.append(f"{learner.name} loss {loss:.3f}, held-out frames {accuracy:.1%}")
            buffer = io.BytesIO()
            torch.save((number + 1, [part.state_dict() for part in parts]), buffer)
            write_atomic(checkpoint, buffer.getvalue())
            report(f"Epoch {number + 1} of {schedule.epochs}: {'; '.join(figures)}")


def _train(learner: Learner, examples: Examples, epoch: int, schedule: Schedule) -> float:
    learner.before_epoch()
    batches, losses = list(learner.batches(examples, np.random.default_rng(epoch))), []
    for step, batch in enumerate(batches):
        learner.module.zero_grad()
        loss, _ = _forward(learner, batch)
        if learner.optimisers:
            loss.backward()
            nn.utils.clip_grad_norm_(learner.module.parameters(), _LARGEST_GRADIENT, foreach=True)
        for optimiser in learner.optimisers:
            factor = schedule.factor(epoch + (step + 0.5) / len(batches))
            optimiser.param_groups[0]["lr"] = optimiser.defaults["lr"] * factor
            optimiser.step()
        losses.append(loss.item())
    return float(np.mean(losses))


def _forward(learner: Learner, batch: Batch) -> tuple[torch.Tensor, torch.Tensor]:
    device = next(learner.module.parameters()).device
    features, labels = (torch.from_numpy(array).to(device) for array in batch)
    with torch.autocast(device.type, torch.bfloat16, enabled=has_bfloat16(device)):
        result: tuple[torch.Tensor, torch.Tensor] = learner.module(features, labels.long())
    return result


def has_bfloat16(device: torch.device) -> bool:
    """Its products are five times as quick where the processor has it, and slower elsewhere."""
    if device.type == "cuda":
        return torch.cuda.is_bf16_supported(including_emulation=False)
    return any(torch.cpu.get_capabilities().get(name) for name in ("avx512_bf16", "amx_bf16"))


def _ahead(make_epoch: Callable[[int], Examples], numbers: range, workers: int) -> Iterable[Any]:
    """The epochs in order, made by other processes while this one trains."""
    return DataLoader(
        numbers,  # type: ignore[arg-type]
        batch_size=None,
        collate_fn=make_epoch,  # type: ignore[arg-type]  # unbatched, it is given one number
        num_workers=workers,
        worker_init_fn=_one_thread,
    )


def _one_thread(_worker: int) -> None:
    threadpool_limits(1)


@contextmanager
def _tuned_processor() -> Iterator[int]:
    """Gives the number of workers. These settings are the process's, so they must not last."""
    cores, threads = os.cpu_count() or 1, torch.get_num_threads()
    workers = cores - 1 if best_device().type == "cuda" else -(-(cores - 1) // _CORES_PER_WORKER)
    torch.set_num_threads(max(min(threads, cores - workers), 1))
    torch.set_flush_denormal(True)  # they are very slow
    try:
        yield workers
    finally:
        torch.set_flush_denormal(False)
        torch.set_num_threads(threads)
