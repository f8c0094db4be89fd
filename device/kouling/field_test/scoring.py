"""Scoring saved takes as `eval` does, and reporting the accuracy over serial."""

from dataclasses import replace
from importlib.metadata import version

from kouling.field_test.store import TakeStore
from kouling.recognizer import recognize_clip
from kouling.robot import Robot
from kouling_bridge import AccuracyReport, Take
from kouling_models.bundle import Bundle
from kouling_models.manifest import Clip


class Scorer:
    """Keeps each result in the take's row, with a mark of what produced it."""

    def __init__(self, bundle: Bundle, store: TakeStore, robot: Robot, drive: bool = False) -> None:
        self._bundle = bundle
        self._store = store
        self._robot = robot
        self._drive = drive
        self._mark = f"{version('kouling')}/{bundle.checksum}"

    def unscored(self) -> list[Clip]:
        """Takes from before there was a bundle, or scored by another."""
        return [clip for clip in self._store.clips if clip.labels.get("scorer") != self._mark]

    def rescore(self, clip: Clip) -> None:
        self._recognise(clip)

    def score(self, clip: Clip) -> Take:
        """Score a new take, and tell the robot."""
        scored, command_ids = self._recognise(clip)
        for command_id in command_ids if self._drive else []:
            self._robot.deliver(command_id)
        self.report()
        return self._outcome(scored)

    def report(self, final: bool = False) -> AccuracyReport:
        """Send the accuracy over the whole folder."""
        report = AccuracyReport.from_takes(map(self._outcome, self._store.clips), final)
        self._robot.report(report)
        self._robot.drain()
        return report

    def _recognise(self, clip: Clip) -> tuple[Clip, list[int]]:
        result = recognize_clip(self._bundle, clip.read())
        results = {"heard": result.command or "", "confidence": f"{result.confidence:.3f}"}
        scored = replace(clip, labels={**clip.labels, **results, "scorer": self._mark})
        self._store.save_row(scored)
        return scored, [event.id for event in result.events]

    def _outcome(self, clip: Clip) -> Take:
        expected = self._bundle.commands.find(clip.text)
        return Take(
            expected.text if expected else None,
            clip.labels.get("heard") or None,
            clip.speaker,
            clip.labels.get("pace", "unstated"),
        )
