import io
import signal
import subprocess
import sys

import numpy as np
import pytest
import soundfile
import soxr

from kouling.demo.speech import demo_clips, demo_speech
from kouling_models.bundle import load_bundle
from kouling_models.commands import Command
from kouling_models.manifest import read_manifest
from programs import Running, json_lines, run
from recording_controller import RecordingController
from sound_server import wait_until

SAID = [clip.text for clip in demo_clips()]


def endless_wav(samples, rate=8000):
    encoded = io.BytesIO()
    soundfile.write(encoded, soxr.resample(samples, 8000, rate), rate, "PCM_16", format="WAV")
    return encoded.getvalue()[:40] + b"\xff" * 4 + encoded.getvalue()[44:]


def test_a_file_is_heard_sent_in_order_and_saved_as_a_corpus(tmp_path):
    soundfile.write(tmp_path / "speech.flac", demo_speech(), 8000)
    commands = load_bundle(None).commands
    with RecordingController(commands.commands) as controller:
        options = ["--serial", controller.port, "--save", "kept", "--json"]
        done = run("kouling", "listen", "--source", "speech.flac", *options, cwd=tmp_path)
    events = json_lines(done.stdout)
    assert [event["command"] for event in events] == SAID
    assert list(events[0]) == ["event", "command", "id", "start", "end", "decided", "confidence"]
    assert all(event["start"] < event["end"] <= event["decided"] for event in events)
    assert controller.ids == [*(commands.find(text).id for text in SAID), 0]

    saved = [clip.path for clip in read_manifest(tmp_path / "kept")]
    again = json_lines(run("kouling", "recognize", "--json", *saved).stdout)
    assert [result["command"] for result in again] == SAID


def test_a_pipe_at_another_rate_is_heard_and_nothing_is_stored(tmp_path):
    audio = endless_wav(demo_speech(), 44_100)
    done = run("kouling", "listen", "--source", "-", "--json", input=audio, cwd=tmp_path)
    assert [event["command"] for event in json_lines(done.stdout)] == SAID
    assert not list(tmp_path.iterdir())


def test_verbose_says_why_speech_was_rejected():
    backwards = endless_wav(demo_speech()[::-1][: 4 * 8000].copy())
    assert "rejected: " in run("kouling", "listen", "--source", "-", "-v", input=backwards).stderr


@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGTERM])
def test_ending_the_program_sends_stop(ending):
    with RecordingController() as controller:
        options = ["--source", "-", "--serial", controller.port]
        with Running("kouling", "listen", *options, stdin=subprocess.PIPE) as listening:
            wait_until(lambda: controller.statuses, "the link", 60)
            assert controller.ids == []
            listening.send_signal(ending)
            assert listening.finish() == 128 + ending
    assert controller.ids == [0]
    assert "Traceback" not in "".join(listening.err)


def test_firmware_for_another_list_is_an_error_and_gets_no_command():
    with RecordingController([Command(1, "jump")]) as controller:
        options = ["--source", demo_clips()[1].path, "--serial", controller.port]
        assert "another command list" in run("kouling", "listen", *options, status=1).stderr
    assert controller.ids == []


def test_recognize_names_each_bad_file_and_still_does_the_good_ones(tmp_path):
    (tmp_path / "empty.wav").touch()
    soundfile.write(tmp_path / "quiet.wav", np.zeros(8000), 8000)
    files = ["gone.wav", demo_clips()[0].path, "empty.wav", "quiet.wav"]
    done = run("kouling", "recognize", "--json", *files, status=1, cwd=tmp_path)
    results = json_lines(done.stdout)
    assert [(r["file"], r["command"]) for r in results] == [
        (str(files[1]), SAID[0]),
        ("quiet.wav", None),
    ]
    assert "gone.wav" in done.stderr
    assert "empty.wav" in done.stderr


def test_the_demo_ends_where_its_commands_lead():
    lines = run("kouling", "demo").stdout.splitlines()
    assert "Synthetic" in lines[0]
    # Three squares north, three west, and about turn.
    assert any(line.endswith("stops: at (-3, 3), facing east") for line in lines)


def test_capture_starts_only_after_the_bundle_has_loaded(tmp_path, monkeypatch):
    from kouling.cli.listen import listen
    from kouling.sources import microphone
    from kouling_models import bundle

    order = []

    def capture(device):
        order.append("capture")
        raise KeyboardInterrupt

    monkeypatch.setattr(bundle, "load_bundle", lambda _: order.append("load") or load_bundle(None))
    monkeypatch.setattr(microphone, "Recorder", capture)
    with pytest.raises(KeyboardInterrupt):
        listen(source_name="alsa:virtual")
    assert order == ["load", "capture"]


def test_help_loads_no_model_runtime():
    check = "import sys, kouling.cli; sys.exit('onnxruntime' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", check]).returncode == 0
