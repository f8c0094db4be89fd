"""PocketSphinx with its stock English model and dictionary, and no language model.

That model was made for 16 kHz and never heard our corpus. Audio is upsampled before any timing.
"""

import time
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import soxr
from pocketsphinx import Decoder, Endpointer

from kouling.wav import to_int16

RATE, CHUNK_SECONDS = 16_000, 0.02


class PocketSphinx:
    def __init__(self, words: Sequence[str], folder: Path) -> None:
        self._grammar, self._keywords = folder / "words.gram", folder / "words.list"
        self._grammar.write_text(f"#JSGF V1.0; grammar w; public <w> = {' | '.join(words)};")
        self._keywords.write_text("".join(f"{word} /1e-5/\n" for word in words))
        self._decoder = Decoder(jsgf=str(self._grammar), loglevel="FATAL")

    @property
    def start_code(self) -> str:
        return (
            "from pocketsphinx import Decoder;"
            f"Decoder(jsgf={str(self._grammar)!r}, loglevel='FATAL').start_utt()"
        )

    def forced_choice(self, samples: np.ndarray) -> str | None:
        self._decoder.start_utt()
        self._decoder.process_raw(_upsampled(samples), full_utt=True)
        self._decoder.end_utt()
        return self._decoder.hyp() and self._decoder.hyp().hypstr

    def seconds_with_grammar(self, samples: np.ndarray) -> float:
        """Its endpointer feeds the grammar, as in its own live example."""
        decoder, endpointer = self._decoder, Endpointer(frame_length=CHUNK_SECONDS)
        chunks, start, is_open = _chunks(samples), time.process_time(), False
        for chunk in chunks:
            if (speech := endpointer.process(chunk)) is None:
                continue
            if not is_open:
                decoder.start_utt()
            decoder.process_raw(speech)
            if not (is_open := endpointer.in_speech):
                decoder.end_utt()
        if is_open:
            decoder.end_utt()
        return time.process_time() - start

    def seconds_with_keywords(self, samples: np.ndarray) -> float:
        """Unlike the grammar, this mode can reject other speech."""
        decoder = Decoder(kws=str(self._keywords), loglevel="FATAL")
        chunks, start = _chunks(samples), time.process_time()
        decoder.start_utt()
        for chunk in chunks:
            decoder.process_raw(chunk)
            if decoder.hyp():
                decoder.end_utt()
                decoder.start_utt()
        return time.process_time() - start


def _upsampled(samples: np.ndarray) -> bytes:
    return to_int16(soxr.resample(samples, 8000, RATE)).tobytes()


def _chunks(samples: np.ndarray) -> list[bytes]:
    audio, size = _upsampled(samples), int(2 * RATE * CHUNK_SECONDS)
    return [audio[start : start + size] for start in range(0, len(audio) - size, size)]
