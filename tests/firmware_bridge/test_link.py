"""The threaded link on real pseudo-terminals."""

import os
import termios
import threading
import time
from contextlib import contextmanager, suppress
from dataclasses import replace

import pytest

from kouling_bridge import (
    AccuracyReport,
    CommandReceived,
    ControllerPort,
    Link,
    LinkError,
    LinkState,
    LinkTiming,
    PendingReceived,
    open_link,
)
from kouling_bridge.framed_sender import FramedSender
from kouling_bridge.ports import SerialPort
from kouling_bridge.virtual_port import LoopbackPort, PseudoTerminal
from kouling_models.commands.command_set import Command, Slot
from recording_controller import RecordingController

# The time limits have tests of their own, on a simulated clock.
PATIENT = LinkTiming(give_up=60, max_age=60, stall=60, boot=0, quiet=0)


@contextmanager
def running_controller(commands=None):
    events, done = [], threading.Event()

    def serve():
        while not done.is_set():
            events.extend(controller.poll())

    with ControllerPort(commands=commands, watchdog=60) as controller:
        thread = threading.Thread(target=serve)
        thread.start()
        try:
            yield controller.name, events
        finally:
            done.set()
            thread.join()


def ids(events):
    return [event.id for event in events if isinstance(event, CommandReceived)]


def wait_until(condition):
    deadline = time.monotonic() + 30
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.01)


@pytest.mark.parametrize("kind", [PseudoTerminal, LoopbackPort])
def test_draining_delivers_a_burst_and_closing_sends_stop(ten_commands, kind, monkeypatch):
    monkeypatch.setattr("kouling_bridge.controller_port.open_virtual_port", kind)
    with running_controller() as (port, events):
        for _ in range(2):
            with open_link(port, ten_commands, timing=PATIENT) as link:
                assert link.wait_ready(30)
                for id_ in range(1, 11):
                    link.send(id_)
                    assert link.drain(30)
                link.report(AccuracyReport(47, 50))
            assert (link.acknowledged, link.lost, link.state) == (11, 0, LinkState.CLOSED)
    assert ids(events) == [*range(1, 11), 0] * 2
    assert events[-1] == AccuracyReport(47, 50)


def test_ctrl_c_sends_stop(ten_commands):
    with (
        running_controller() as (port, events),
        suppress(KeyboardInterrupt),
        open_link(port, ten_commands, timing=PATIENT) as link,
    ):
        link.wait_ready(30)
        raise KeyboardInterrupt
    assert ids(events) == [0]


def test_another_command_list_is_refused_with_the_remedy(ten_commands):
    with (
        running_controller(ten_commands[:9]) as (port, events),
        open_link(port, ten_commands, timing=PATIENT) as link,
    ):
        with pytest.raises(LinkError, match=r"another command list.*--header"):
            link.wait_ready(30)
        link.send(1)
    assert ids(events) == []


def test_an_unplugged_port_is_reported_and_reopened(ten_commands, tmp_path):
    name = tmp_path / "ttyACM0"
    with running_controller() as (second_port, events):
        with running_controller() as (first_port, _):
            name.symlink_to(first_port)
            link = open_link(str(name), ten_commands, timing=PATIENT)
            assert link.wait_ready(30)
            name.unlink()
        with link:
            wait_until(lambda: link.state is LinkState.UNPLUGGED)
            link.send(1)
            name.symlink_to(second_port)
            assert link.wait_ready(30)
            link.send(2)
            link.drain(30)
    assert ids(events) == [2, 0]
    kinds = [notice.kind for notice in link.notices()]
    assert kinds == ["connected", "disconnected", "lost", "connected"]


def test_a_closed_pseudo_terminal_is_not_reopened_as_its_name_passes_to_others(ten_commands):
    far_end, opened = PseudoTerminal(), []

    def open_port():
        opened.append(far_end.name)
        return SerialPort(far_end.name, 9600)

    with Link(FramedSender(ten_commands, PATIENT, time.monotonic()), open_port) as link:
        far_end.close()
        wait_until(lambda: link.state is LinkState.UNPLUGGED)
        assert not link.wait_ready(0.6)
        assert "closed for good" in link.notices()[0].message
    assert len(opened) == 1


def test_a_port_that_hangs_does_not_hold_up_the_caller(ten_commands):
    writing, release = threading.Event(), threading.Event()

    class HungPort(SerialPort):
        def write(self, data):
            writing.set()
            assert release.wait(30), "the caller waited for the port"

    far_end, sender = PseudoTerminal(), FramedSender(ten_commands, LinkTiming(), time.monotonic())
    with Link(sender, lambda: HungPort(far_end.name, 9600)) as link:
        assert writing.wait(30)
        link.send(1)
        assert link.notices()[0].command_id == 1
        assert link.state is LinkState.CONNECTING
        release.set()
    far_end.close()


def test_a_port_that_nobody_reads_times_out():
    far_end = PseudoTerminal()
    with pytest.raises(LinkError, match="takes no more bytes"):
        SerialPort(far_end.name, 9600).write(bytes(1 << 20))
    far_end.close()


def test_a_termios_error_counts_as_unplugging(monkeypatch, tmp_path):
    def fail(*_):
        raise termios.error(5, "Input/output error")

    far_end = PseudoTerminal()
    (tmp_path / "ttyUSB0").symlink_to(far_end.name)
    port = SerialPort(str(tmp_path / "ttyUSB0"), 9600)
    monkeypatch.setattr("serial.Serial.read", fail)
    with pytest.raises(LinkError, match="was unplugged"):
        port.read()
    far_end.close()


def test_ports_that_cannot_be_opened_are_explained(ten_commands, tmp_path):
    (tmp_path / "notes").write_text("keep")
    with running_controller() as (busy, _), open_link(busy, ten_commands):
        for name, cause in [
            (tmp_path / "absent", "no such port"),
            (tmp_path / "notes", "not a serial port"),
            (tmp_path, "directory"),
            (busy, "another program"),
        ]:
            with pytest.raises(LinkError, match=f"{name}: .*{cause}"):
                open_link(os.fspath(name), ten_commands)
    assert (tmp_path / "notes").read_text() == "keep"


def test_a_list_with_bytes_to_send_gets_plain_mode_and_no_handshake():
    commands = [Command(1, "前進", send="F"), Command(2, "停止", stop=True, send="S")]
    car, received = PseudoTerminal(), bytearray()
    with open_link(car.name, commands, timing=PATIENT) as link:
        assert link.wait_ready(30)
        link.status("listening")
        link.send(1)
        link.drain(30)
    wait_until(lambda: received.extend(car.read()) or len(received) >= 4)
    assert received + car.read() == b"SSFS"
    car.close()


def test_a_reload_stops_the_robot_and_keeps_the_old_list_if_the_new_is_unfit(ten_commands):
    reworded = [Command(1, "往前走", name="前進"), *ten_commands[1:]]
    with (
        running_controller(ten_commands) as (port, events),
        open_link(port, ten_commands, timing=PATIENT) as link,
    ):
        assert link.wait_ready(30)
        link.reload(reworded, 30)
        for unfit, cause in [
            (ten_commands[:2], "another command list"),
            ([Command(1, "前進", send="F")], "plain mode"),
            ([Command(0, "前進")], "distinct ids"),
        ]:
            with pytest.raises(LinkError, match=cause):
                link.reload(unfit, 30)
            link.send(9)
            assert link.drain(30)
    assert ids(events) == [0, 0, 9, 0, 9, 0, 9, 0]


def test_a_list_is_checked_even_if_loading_it_let_the_session_lapse(ten_commands):
    timing = replace(PATIENT, stall=0.3, give_up=1)
    with (
        running_controller(ten_commands) as (port, _),
        open_link(port, ten_commands, timing=timing) as link,
    ):
        assert link.wait_ready(30)
        wait_until(lambda: link.state is LinkState.PAUSED)
        with pytest.raises(LinkError, match="another command list"):
            link.reload(ten_commands[:2], 30)


def test_the_controller_switches_mode_and_is_told_of_it_of_a_pending_command_and_of_a_reload():
    distance = Slot("distance", span=(1, 500, 1), decimals=2)
    commands = [
        Command(1, "快速前進", slots=(distance,), modes=("drive",)),
        Command(2, "夾緊", modes=("arm",)),
    ]
    news = threading.Event()
    with (
        RecordingController(commands) as controller,
        open_link(controller.port, commands, timing=PATIENT, on_news=news.set) as link,
    ):
        link.set_mode("drive")
        link.status("listening")
        assert link.wait_ready(30)
        link.set_pending(1, {"distance": 0.29})
        assert link.drain(30)
        link.set_pending(None)
        with pytest.raises(ValueError, match="no slot 'distanse'"):
            link.send(1, slots={"distanse": 0.29})
        link.send(1, slots={"distance": 0.29})
        assert link.drain(30)
        news.clear()
        controller.request_mode("arm")
        assert news.wait(30)
        link.set_mode(link.take_mode_request())
        link.announce("reloaded")
        assert link.drain(30)
        assert link.take_mode_request() is None
    assert controller.commands == [CommandReceived(1, (29,)), CommandReceived(0)]
    assert controller.pendings == [PendingReceived(1, (29,)), PendingReceived(0)]
    assert (controller.modes[0], controller.modes[-1]) == ("drive", "arm")
    assert controller.statuses == ["listening", "reloaded", "listening"]
