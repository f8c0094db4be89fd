"""Timing both passes on this board, for `kouling doctor`."""

import timeit
from collections.abc import Callable
from dataclasses import dataclass
from statistics import median

from kouling.decoder.scorer import score_again, score_clip
from kouling.demo.speech import demo_speech
from kouling.recognizer import Recognizer
from kouling_models.arrays import Samples
from kouling_models.audio.levels import FRAME_SAMPLES
from kouling_models.audio.reading import SAMPLE_RATE
from kouling_models.formats.bundle import Bundle, load_bundle

_SPEECH_SECONDS = 5
_COMMAND_SAMPLES = 9600  # with the pauses that the second pass hears
_LISTENING_SECONDS = 0.25  # from the end of a command, until its pause has been heard
_LARGE_TIMES = 11  # the teacher has so many times the weights of the usual second pass
_LONGEST_SECOND_PASS = 0.2  # seconds; at 0.5 m/s, a robot then goes 10 cm further


@dataclass(frozen=True)
class Speed:
    load: float  # seconds to recognise a second of speech
    first_pass: float  # of those
    second_pass: float  # seconds for one command; 0 if the bundle has none
    usual_second_pass: float  # likewise, of the shipped bundle

    @property
    def delay(self) -> float:
        """From the end of a command to its event, in seconds."""
        return _LISTENING_SECONDS * (1 + self.load) + self.second_pass

    @property
    def suitable_option(self) -> str:
        """Of `export`, for the largest bundle that is quick enough here."""
        if self.usual_second_pass > _LONGEST_SECOND_PASS:
            return "--small"
        return "--large" if _LARGE_TIMES * self.usual_second_pass <= _LONGEST_SECOND_PASS else ""


def measure_speed(bundle: Bundle) -> Speed:
    speech, recognizer = demo_speech()[: _SPEECH_SECONDS * SAMPLE_RATE], Recognizer(bundle)

    def listen() -> None:
        for start in range(0, len(speech), FRAME_SAMPLES):
            recognizer.feed(speech[start : start + FRAME_SAMPLES])

    load, first = _seconds(listen), _seconds(lambda: score_clip(bundle, speech))
    shipped = load_bundle()
    own = _second_pass(bundle, speech)
    usual = own if _encoder(bundle) == _encoder(shipped) else _second_pass(shipped, speech)
    return Speed(load / _SPEECH_SECONDS, first / _SPEECH_SECONDS, own, usual)


def _encoder(bundle: Bundle) -> bytes | None:
    return bundle.second.encoder if bundle.second else None


def _second_pass(bundle: Bundle, speech: Samples) -> float:
    # The pass remembers what it last heard, so each call gets other speech.
    commands, second = iter(speech[: 3 * _COMMAND_SAMPLES].reshape(3, -1)), bundle.second
    return _seconds(lambda: score_again(bundle, second, next(commands))) if second else 0.0


def _seconds(work: Callable[[], object]) -> float:
    """The median of three, since the first call may load a network."""
    return median(timeit.repeat(work, repeat=3, number=1))
