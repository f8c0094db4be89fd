"""The loop's rules, with a scripted recogniser and a real link to a Python controller."""

import threading
import time
import tracemalloc
from dataclasses import replace
from functools import partial
from unittest import mock

import numpy as np
import pytest
from rich.console import Console

from kouling.cli.listen import print_event
from kouling.decoder.stream import TimedVerdict
from kouling.decoder.verdict import Verdict
from kouling.demo.car import SimulatedCar
from kouling.demo.speech import demo_clips
from kouling.events import CommandEvent
from kouling.listening import suspension
from kouling.listening.listener import Listener, Progress
from kouling.outlets.panel import StatusPanel
from kouling.outlets.saver import EventSaver
from kouling.recognizer import Recognizer
from kouling.robot import LinkSettings, Robot, connect
from kouling.sources.items import Audio, Fault, Hearing, Source, Trouble
from kouling_bridge import Notice
from kouling_models.commands.command_set import Command, CommandSet, Slot
from kouling_models.formats.bundle import load_bundle
from recording_controller import RecordingController
from sound_server import wait_until

SHIPPED = load_bundle()
GO, HALT = 1, 2
COMMANDS = CommandSet((Command(GO, "go"), Command(HALT, "halt", stop=True)))


class ScriptedDecoder:
    """Each piece of audio is a command's id throughout, or zeros. Each value is one command."""

    samples_wanted = 2400

    def __init__(self, bundle):
        self._commands, self._seconds = bundle.commands.commands, 0.0

    def feed(self, samples):
        start, self._seconds = self._seconds, self._seconds + len(samples) / 8000
        ids = [int(id_) for id_ in dict.fromkeys(samples[::2000].tolist()) if id_]
        for number, id_ in enumerate(ids):
            command = self._commands[id_ - 1]
            slots = {slot.name: slot.values[0] for slot in command.slots}
            verdict = Verdict(0, 0, None, command, log_odds=9, slots=slots, breath=start)
            yield TimedVerdict(verdict, start + number / 10, self._seconds, self._seconds)

    def flush(self):
        return iter([])


class ScriptedRecognizer(Recognizer):
    def __init__(self, commands=COMMANDS):
        self.interruptions = 0
        super().__init__(replace(SHIPPED, commands=commands))

    def _restart(self, after_gap):
        self.interruptions += after_gap
        with (
            mock.patch("kouling.recognizer.Decoder", lambda own, *_, **__: ScriptedDecoder(own)),
        ):
            super()._restart(after_gap)


def say(command_id, age=0.0):
    return Audio(np.full(4000, command_id, np.float32), time.monotonic() - age)


def listen(script, recognizer=None, commands=COMMANDS, **kind):
    """The ids that the controller got before the stop at exit, the messages, and the counts."""
    messages = []
    with (
        RecordingController() as controller,
        connect(LinkSettings(controller.port), commands, messages.append) as robot,
    ):
        listener = Listener(recognizer or ScriptedRecognizer(commands), robot, messages.append)
        listener.run(Source("script", script(controller), **kind))
    assert controller.ids[-1] == 0
    return controller.ids[:-1], "\n".join(messages), listener.progress


def test_a_file_read_faster_than_speech_keeps_every_command_in_order():
    ids, _, _ = listen(lambda _: map(say, [GO, GO, HALT, GO, HALT, GO]))
    assert ids == [GO, GO, HALT, GO, HALT, GO]


def test_a_stale_movement_is_dropped_but_a_stale_stop_is_sent():
    ids, messages, progress = listen(lambda _: (say(id_, age=1.5) for id_ in (GO, HALT)))
    assert ids == [HALT]
    assert "go was dropped" in messages
    assert progress.dropped_commands == 1


def test_nothing_of_a_stale_breath_runs_and_it_switches_no_mode():
    commands = CommandSet((Command(1, "arm", enters="arm"), Command(2, "grip", modes=("arm",))))
    breath, recognizer = np.repeat(np.float32([1, 2]), 2000), ScriptedRecognizer(commands)
    script = [Audio(breath, time.monotonic() - 1.5)]
    ids, _, progress = listen(lambda _: iter(script), recognizer, commands)
    assert (ids, recognizer.mode, progress.dropped_commands) == ([], None, 2)


@pytest.mark.parametrize("fault", Fault)
def test_any_trouble_stops_the_robot_and_says_why_and_listening_goes_on(fault):
    def script(_):
        yield say(GO)
        yield Trouble(fault, "the reason", lost_seconds=2.0)
        yield Hearing("back")
        yield say(0)
        yield say(GO)

    recognizer = ScriptedRecognizer()
    ids, messages, progress = listen(script, recognizer)
    assert ids == [GO, 0, GO]
    assert "the reason" in messages
    assert recognizer.interruptions == (fault is not Fault.SILENT)
    assert (progress.overruns, progress.lost_seconds) == ((1, 2) if fault == "overrun" else (0, 0))


@pytest.mark.parametrize("is_cut", [False, True])
def test_a_movement_straight_after_lost_audio_may_end_a_longer_phrase_and_is_refused(is_cut):
    clip, recognizer = demo_clips()[0], Recognizer()
    speech, commands = clip.read(), recognizer.bundle.commands
    word = speech[np.argmax(np.abs(speech) > 0.02) - 400 :]
    gap = [Trouble(Fault.OVERRUN, "the 'do not' is gone")] if is_cut else []
    ids, _, _ = listen(lambda _: iter([say(0), *gap, Audio(word)]), recognizer, commands)
    assert ids == ([0] if is_cut else [commands.find(clip.text).id])


def test_a_microphone_that_opens_amid_a_sentence_moves_nothing():
    clip, recognizer = demo_clips()[0], Recognizer()
    speech, commands = clip.read(), recognizer.bundle.commands
    word = Audio(np.pad(speech[np.argmax(np.abs(speech) > 0.02) - 400 :], (0, 4000)))
    ids, _, _ = listen(lambda _: iter([word, word]), recognizer, commands, is_microphone=True)
    assert ids == [commands.find(clip.text).id]


@pytest.mark.parametrize("resumes", [False, True])
def test_a_movement_held_up_by_a_stalled_pipe_does_not_follow_the_stop(resumes):
    speech, recognizer = demo_clips()[0].read(), Recognizer()
    (event,) = (probe := Recognizer()).feed(speech) + probe.flush()
    before, after = np.split(np.pad(speech, (0, 8000)), [round((event.end + 0.1) * 8000)])
    items = [Audio(before), Trouble(Fault.SILENT, "stalled"), *[Audio(after)] * resumes]
    ids, messages, _ = listen(lambda _: iter(items), recognizer, recognizer.bundle.commands)
    assert ids == [0]
    assert "said before the audio stalled" in messages


def test_the_link_outlasts_a_long_wait_for_the_microphone():
    def script(controller):
        yield Trouble(Fault.LOST, "gone")
        wait_until(lambda: "microphone-lost" in controller.statuses, "the status")
        time.sleep(1.5)
        assert not controller.disconnections
        yield say(0)
        yield say(GO)

    assert listen(script)[0] == [0, GO]


def test_a_recogniser_that_hangs_stops_the_robot():
    stopped = threading.Event()
    controllers = []

    class Hanging(ScriptedRecognizer):
        def feed(self, samples):
            if not samples[0]:
                wait_until(lambda: controllers[0].ids == [GO, 0], "a stop")
                stopped.set()
            return super().feed(samples)

    listen(lambda controller: controllers.append(controller) or map(say, [GO, 0]), Hanging())
    assert stopped.is_set()


def test_an_hour_of_audio_leaves_memory_flat(tmp_path):
    in_use = []

    def hour():
        for half_second in range(7200):
            if half_second % 1200 == 1199:
                in_use.append(tracemalloc.get_traced_memory()[0])
            yield say(0)

    with EventSaver(tmp_path, print) as saver:
        outlets = [saver, StatusPanel("hour", Progress(), None)]
        taps, recognizer = [outlet.tap for outlet in outlets], ScriptedRecognizer()
        tracemalloc.start()
        Listener(recognizer, Robot(), print, outlets, taps=taps).run(Source("hour", hour()))
        tracemalloc.stop()
    assert in_use[-1] - in_use[0] < 50_000


def test_the_panel_shows_level_command_confidence_and_link():
    with (
        RecordingController() as controller,
        connect(LinkSettings(controller.port), COMMANDS, print) as robot,
    ):
        panel = StatusPanel("[bold]headset", Progress("listening", overruns=3), robot.link)
        panel.tap(0.1 * np.sin(np.arange(800, dtype=np.float32)))
        panel(CommandEvent("halt", HALT, True, 0, 1, 1, 0.87))
        with (console := Console(width=100)).capture() as drawn:
            console.print(panel)
    for shown in ("[bold]headset", "-23 dBFS", "halt", "0.87", "ready"):
        assert shown in drawn.get()


def test_audio_that_piled_up_in_a_pipe_during_a_suspension_only_stops(monkeypatch):
    lost = [0.0]
    monkeypatch.setattr(suspension, "_now", lambda: lost[0])

    def script(_):
        yield say(0)
        lost[0] = 3600.0
        yield from map(say, [GO, GO, HALT, GO])
        time.sleep(0.3)  # the pipe is empty, so what comes next is new
        yield from map(say, [0, GO])

    ids, messages, progress = listen(script, is_pipe=True)
    assert (ids, progress.dropped_commands) == ([0, HALT, GO], 3)
    assert "held up" in messages


def test_a_loss_that_repeats_is_told_once_but_always_cuts_the_speech():
    recognizer = ScriptedRecognizer()
    _, messages, _ = listen(lambda _: iter([Trouble(Fault.LOST, "zeros"), say(0)] * 3), recognizer)
    assert (messages.count("zeros"), recognizer.interruptions) == (1, 3)


def test_the_controllers_gate_lets_only_stops_through_and_its_lamp_is_told():
    words = {clip.text: Audio(np.pad(clip.read(), 4000)) for clip in demo_clips()}
    recognizer = Recognizer()

    def script(controller):
        def shows(status):
            controller.set_gate(status == "awake")
            for _ in range(1000):
                if controller.statuses[-1:] != [status]:
                    time.sleep(0.02)
                    yield Audio(np.zeros(160, np.float32))

        for status in ("asleep", "awake"):
            yield from shows(status)
            assert controller.statuses[-1] == status
            yield from (words["前進"], words["停止"])

    assert listen(script, recognizer, recognizer.bundle.commands)[0] == [6, 1, 6]


def test_a_button_is_timed_by_the_audio_that_was_still_gathering():
    recognizer = ScriptedRecognizer()

    def script(_):
        yield say(0)
        time.sleep(0.3)  # most of the command is spoken meanwhile
        recognizer.set_gate(False)
        yield from map(say, [GO, GO])

    assert listen(script, recognizer)[0] == [GO]


def test_values_reach_the_printer_and_drive_the_demos_car(capsys):
    distance, angle = Slot("distance", (6.25,), decimals=2), Slot("angle", (45, 90))
    commands = CommandSet(
        (Command(1, "前進", slots=(distance,)), Command(2, "右轉", slots=(angle,)))
    )
    printers = [partial(print_event, as_json=as_json, verbose=False) for as_json in (True, False)]
    with SimulatedCar(commands) as car, connect(LinkSettings(car.port), commands, print) as robot:
        listener = Listener(ScriptedRecognizer(commands), robot, print, printers)
        listener.run(Source("script", map(say, [2, 2, 1])))
    assert car.trail[-1] == 7
    printed = capsys.readouterr().out
    assert '"id": 1, "slots": {"distance": 6.25}' in printed
    assert "前進 distance=6.25" in printed


ARM, GRIP, DASH, YES = 3, 4, 5, 6
TWO_MODES = CommandSet(
    (
        *COMMANDS.commands,
        Command(ARM, "arm mode", enters="arm"),
        Command(GRIP, "grip", modes=("arm",)),
        Command(DASH, "dash", modes=("drive",), confirm=("yes",), slots=(Slot("n", (3,)),)),
        Command(0x10000, "yes", is_confirming=True),
    ),
    mode="drive",
)


def test_the_controller_is_shown_the_mode_and_the_pending_command_and_can_switch():
    recognizer, messages = ScriptedRecognizer(TWO_MODES), []

    def script():
        yield from map(say, [GRIP, DASH])
        wait_until(lambda: controller.pendings, "the pending command")
        yield from map(say, [YES, ARM, DASH, YES, GRIP])
        wait_until(lambda: controller.modes[-1] == "arm", "the mode")
        controller.request_mode("drive")
        wait_until(lambda: controller.modes[-1] == "drive", "the switch, with no audio coming")
        yield from map(say, [0, GRIP, DASH, YES])

    with (
        RecordingController(TWO_MODES.own_commands) as controller,
        connect(LinkSettings(controller.port), TWO_MODES, messages.append) as robot,
    ):
        Listener(recognizer, robot, messages.append).run(Source("script", script()))
    assert controller.ids == [DASH, ARM, GRIP, DASH, 0]
    assert (controller.pendings[0].id, controller.pendings[0].arguments) == (DASH, (3,))


@pytest.mark.parametrize("fault", Fault)
def test_any_trouble_cancels_a_confirmation(fault):
    script = [say(DASH), Trouble(fault, "trouble"), Hearing("back"), say(0), say(YES)]
    assert listen(lambda _: iter(script), commands=TWO_MODES)[0] == [0]


def disconnect(robot):
    robot.link = mock.Mock(gate_open=True, take_mode_request=lambda: None)
    robot.link.notices.return_value = [Notice("disconnected", "the controller was reset")]
    robot.attend()
    robot.link = None


@pytest.mark.parametrize(
    ("between", "runs"), [(Robot.attend, True), (Robot.stop, False), (disconnect, False)]
)
def test_a_programs_stop_or_a_failed_link_cancels_a_confirmation(between, runs):
    robot = Robot(None, TWO_MODES, print, [(events := []).append])

    def script():
        yield say(DASH)
        between(robot)
        yield say(YES)

    Listener(ScriptedRecognizer(TWO_MODES), robot, print).run(Source("script", script()))
    assert (DASH in [getattr(event, "id", None) for event in events]) == runs


def test_a_reload_at_the_last_moment_lets_no_command_of_the_old_list_through():
    recognizer = ScriptedRecognizer()

    def reload_first(*arguments, **options):
        del recognizer._step
        recognizer.reload(None)
        return recognizer._step(*arguments, **options)

    recognizer._step = reload_first
    assert recognizer.feed(say(GO).samples) == []


def test_an_outlet_that_switches_the_mode_leaves_the_statuses_in_order():
    recognizer, modes = ScriptedRecognizer(TWO_MODES), []

    def outlet(event):
        if getattr(event, "id", None) == ARM:
            recognizer.set_mode("drive")
        modes.extend(filter(None, [getattr(event, "mode", None)]))

    with connect(None, TWO_MODES, print, [outlet]) as robot:
        Listener(recognizer, robot, print).run(Source("script", iter([say(ARM)])))
    assert modes == ["drive", "arm", "drive"]


def hang(controller, entered, released, event):
    """An outlet that holds on to a change of mode until the robot has been stopped."""
    if getattr(event, "mode", None) == "arm":
        entered.set()
        wait_until(lambda: controller.ids[-1] == 0, "the link's own stop")
        released.set()


def test_an_outlet_that_hangs_on_another_thread_cannot_leave_the_robot_moving():
    recognizer, released = ScriptedRecognizer(TWO_MODES), threading.Event()

    def script():
        yield say(GO)
        threading.Thread(target=recognizer.set_mode, args=["arm"]).start()
        entered.wait(20)
        yield say(HALT)

    entered = threading.Event()
    with (
        RecordingController() as controller,
        connect(LinkSettings(controller.port), TWO_MODES, print) as robot,
    ):
        Listener(recognizer, robot, print, [partial(hang, controller, entered, released)]).run(
            Source("script", script())
        )
        assert released.is_set()


def test_an_outlet_that_hangs_on_the_controllers_request_cannot_leave_the_robot_moving():
    entered, released = threading.Event(), threading.Event()

    def script():
        yield say(GO)
        controller.request_mode("arm")
        entered.wait(20)
        yield say(HALT)

    with (
        RecordingController(TWO_MODES.own_commands) as controller,
        connect(LinkSettings(controller.port), TWO_MODES, print) as robot,
    ):
        listener = Listener(
            ScriptedRecognizer(TWO_MODES),
            robot,
            print,
            [partial(hang, controller, entered, released)],
        )
        listener.run(Source("script", script()))
        assert released.is_set()


def test_an_outlet_that_fails_on_the_controllers_request_ends_listening_with_a_stop():
    def fail(event):
        if getattr(event, "mode", None) == "arm":
            raise BrokenPipeError

    def script(robot):
        yield say(GO)
        controller.request_mode("arm")
        wait_until(lambda: robot.failure, "the failure")
        yield say(GO)

    def run():
        with connect(LinkSettings(controller.port), TWO_MODES, print) as robot:
            listener = Listener(ScriptedRecognizer(TWO_MODES), robot, print, [fail])
            listener.run(Source("script", script(robot)))

    with RecordingController(TWO_MODES.own_commands) as controller, pytest.raises(BrokenPipeError):
        run()
    assert controller.ids == [GO, 0]
