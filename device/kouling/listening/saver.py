"""Keeping the audio of each command as a corpus, so that misfires can go back to the host."""

import itertools
from collections import deque
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from datetime import datetime
from pathlib import Path
from typing import Self

import numpy as np

from kouling.events import CommandEvent
from kouling.wav import write_wav
from kouling_models.arrays import Samples
from kouling_models.audio import SAMPLE_RATE
from kouling_models.errors import KoulingError
from kouling_models.manifest import MANIFEST_NAME, Clip, read_manifest, write_manifest

HISTORY_SECONDS = 10
LEAD_SECONDS = 0.5


class EventSaver:
    """Writes from a thread, so that a slow or full card neither delays nor ends listening."""

    def __init__(self, folder: Path, tell: Callable[[str], None], speaker: str = "unknown") -> None:
        self._folder = folder
        self._manifest = folder / MANIFEST_NAME
        self._tell = tell
        self._speaker = speaker
        self._history: deque[Samples] = deque()
        self._history_start = self._history_end = 0  # in samples of the stream
        if not self._manifest.exists():
            write_manifest(self._manifest, [])
        elif not all("time" in clip.labels for clip in read_manifest(self._manifest)):
            # A guessed transcript must not slip into a corpus of true ones.
            raise KoulingError(f"{self._manifest} is another corpus; choose another folder")
        self._writer = ThreadPoolExecutor(1, thread_name_prefix="saver")

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._writer.shutdown()

    def on_audio(self, samples: Samples) -> None:
        while self._history_end - self._history_start > HISTORY_SECONDS * SAMPLE_RATE:
            self._history_start += len(self._history.popleft())
        self._history.append(samples)
        self._history_end += len(samples)

    def on_command(self, event: CommandEvent) -> None:
        first, last = (
            max(0, round(seconds * SAMPLE_RATE) - self._history_start)
            for seconds in (event.start - LEAD_SECONDS, event.decided)
        )
        samples = np.concatenate(self._history)[first:last].copy()
        self._writer.submit(self._write, event, samples, datetime.now().astimezone())

    def _write(self, event: CommandEvent, samples: Samples, when: datetime) -> None:
        labels = {
            "heard": event.command,
            "confidence": f"{event.confidence:.3f}",
            "time": when.isoformat(timespec="seconds"),
        }
        try:
            paths = (self._folder / f"{when:%Y%m%d-%H%M%S}-{n}.wav" for n in itertools.count(1))
            path = next(path for path in paths if not path.exists())
            write_wav(path, samples)
            # Read afresh, since the user may be correcting it meanwhile.
            earlier = read_manifest(self._manifest) if self._manifest.exists() else []
            clip = Clip(path, self._speaker, event.command, labels=labels)
            write_manifest(self._manifest, [*earlier, clip])
        except (KoulingError, OSError) as error:
            self._tell(f"{event.command} was not saved: {error}")
