import numpy as np
import pytest

from kouling.events import CommandEvent
from kouling.listening.saver import EventSaver
from kouling_models.errors import KoulingError
from kouling_models.manifest import read_manifest

STREAM = (np.random.default_rng(0).integers(-9999, 9999, 40 * 8000) / 32768).astype(np.float32)


def save(folder, starts, messages=None):
    with EventSaver(folder, (messages if messages is not None else []).append) as saver:
        for second in range(40):
            saver.on_audio(STREAM[second * 8000 : (second + 1) * 8000])
            if (start := second - 1) in starts:
                saver.on_command(
                    CommandEvent("前進", 1, False, start, start + 1, start + 1.25, 0.9)
                )


def test_each_event_keeps_its_own_audio_and_a_second_run_adds_to_the_first(tmp_path):
    save(tmp_path, [0, 30])
    save(tmp_path, [5])
    clips = read_manifest(tmp_path)
    assert [clip.text for clip in clips] == ["前進"] * 3
    for clip, (first, last) in zip(clips, [(0, 1.25), (29.5, 31.25), (4.5, 6.25)], strict=True):
        np.testing.assert_array_equal(clip.read(), STREAM[int(first * 8000) : int(last * 8000)])


def test_another_corpus_is_left_alone(tmp_path):
    (tmp_path / "manifest.csv").write_text("path,speaker,text\na.wav,mei,go\n")
    with pytest.raises(KoulingError, match="another corpus"):
        save(tmp_path, [1])


def test_a_failure_to_save_is_told_and_does_not_end_listening(tmp_path):
    messages = []
    with EventSaver(tmp_path / "saved", messages.append) as saver:
        (tmp_path / "saved").rename(tmp_path / "moved")
        (tmp_path / "saved").touch()
        saver.on_audio(STREAM[:16000])
        saver.on_command(CommandEvent("前進", 1, False, 0, 1, 1.25, 0.9))
    assert "前進 was not saved" in messages[0]
