"""A network run's settings, apart from PyTorch. All of them name its checkpoint."""

from dataclasses import dataclass

from kouling_host.acoustic.whisper_weights import WHISPER_SMALL, WhisperSize


@dataclass(frozen=True)
class NetworkSettings:
    epochs: int | None = None  # None sets them by the amount of speech
    epoch_frames: int = 120_000  # of augmented speech: an hour
    second_pass: bool = False
    views: float = 1.6  # of each epoch's speech, by the first pass
    fresh_rate: float = 4e-3
    continued_rate: float = 2e-3
    second_pass_rate: float = 5e-4
    weight_decay: float = 0.03


@dataclass(frozen=True)
class DistillationSettings:
    epochs: int
    later_epochs: int = 0  # in which the passes learn on from the finished teacher
    teacher: WhisperSize = WHISPER_SMALL
    rank: int = 32
    change_rate: float = 1e-3  # of the low-rank changes and the new last layer
    pretrained_rate: float = 3e-4  # of the biases, the norms and the first layer
    warm_up: float = 0.3375  # epochs
    batch_frames: int = 1000
    head_start: float = 0.5  # the share of the epochs in which the teacher learns alone
    soft_share: float = 0.6  # of the teacher's posteriors in the students' labels
    students: NetworkSettings = NetworkSettings(
        second_pass=True, continued_rate=7e-4, second_pass_rate=2e-4
    )
