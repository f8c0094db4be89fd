"""The loop from a source, through the recogniser, to the robot."""

import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Protocol

from kouling.events import CommandEvent
from kouling.recognizer import Recognizer
from kouling.robot import Robot
from kouling.sources.items import Audio, Fault, Hearing, Source, Trouble
from kouling_models.arrays import Samples
from kouling_models.audio import SAMPLE_RATE

STALE_SECONDS = 1.0


class Witness(Protocol):
    """Is shown all audio that the recogniser gets, and each command that was acted on."""

    def on_audio(self, samples: Samples) -> None: ...

    def on_command(self, event: CommandEvent) -> None: ...


@dataclass
class Progress:
    state: str = "starting"
    dropped_commands: int = 0
    overruns: int = 0
    lost_seconds: float = 0.0


class Listener:
    def __init__(
        self,
        recognizer: Recognizer,
        robot: Robot,
        tell: Callable[[str], None],
        witnesses: Sequence[Witness] = (),
        progress: Progress | None = None,
    ) -> None:
        self.progress = progress or Progress()
        self._recognizer = recognizer
        self._robot = robot
        self._tell = tell
        self._witnesses = witnesses
        self._samples_heard = 0
        self._halted_at = -1.0  # in seconds of the stream

    def run(self, source: Source) -> None:
        """Listen until the source ends."""
        if source.is_microphone:
            self._recognizer.interrupt()  # capture may begin in the middle of a sentence
        else:
            self._enter("listening")
        while True:
            with self._robot.waiting():
                item = next(source.items, None)
            match item:
                case Audio(samples, captured):
                    self._samples_heard += len(samples)
                    for witness in self._witnesses:
                        witness.on_audio(samples)
                    self._obey(self._recognizer.feed(samples), captured, source.is_paced)
                case Trouble():
                    self._halt(item)
                case Hearing(message):
                    self._enter("listening")
                    self._tell(message)
                case None:
                    self._obey(self._recognizer.flush(), None, is_paced=False)
                    self._robot.drain()
                    return

    def _obey(self, events: list[CommandEvent], captured: float | None, is_paced: bool) -> None:
        for event in events:
            age = 0.0 if captured is None else time.monotonic() - captured
            if objection := self._objection(event, age):
                self.progress.dropped_commands += 1
                self._tell(f"{event.command} was dropped: {objection}.")
                continue
            if is_paced:
                self._robot.send(event.id, age)
            else:
                self._robot.deliver(event.id)
            for witness in self._witnesses:
                witness.on_command(event)

    def _objection(self, event: CommandEvent, age: float) -> str | None:
        if event.stop:
            return None
        if age > STALE_SECONDS:
            return f"it was said {age:.1f} s ago"
        # A stalled pipe holds back the pause that completes a command, for any length of time.
        return "it was said before the audio stalled" if event.end <= self._halted_at else None

    def _halt(self, trouble: Trouble) -> None:
        # After an overrun too: the audio that was dropped may have held a stop command.
        self._robot.stop()
        self._halted_at = self._samples_heard / SAMPLE_RATE
        if trouble.fault is Fault.OVERRUN:
            self.progress.overruns += 1
            self.progress.lost_seconds += trouble.lost_seconds
        else:
            self._enter(f"microphone-{trouble.fault}")
        if trouble.fault is not Fault.SILENT:
            self._recognizer.interrupt()
        self._tell(trouble.message)
        if self._robot.link:
            self._tell("The robot was told to stop.")

    def _enter(self, state: str) -> None:
        self.progress.state = state
        self._robot.status(state)
