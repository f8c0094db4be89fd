"""The example sketch on a simulated Uno, seen at its motor pins."""

import subprocess
import sys
import time

import pytest

from kouling_bridge import AccuracyReport, LinkError, Take, Timing, open_link
from simulated_uno import BACKWARD, FORWARD, LEFT, RIGHT, STILL, SimulatedUno, build_car

ROBOT = """
import sys, time
from kouling_bridge import open_link
from kouling_models.commands import Command
link = open_link(sys.argv[1], {commands!r})
link.wait_ready(30)
link.send(1)
while sys.argv[2] == "alive":
    link.keep_alive()
    time.sleep(0.02)
time.sleep(60)
"""


@pytest.fixture(scope="module")
def firmware(tmp_path_factory):
    return build_car(tmp_path_factory.mktemp("car"))


@pytest.fixture
def uno(firmware):
    with SimulatedUno(firmware) as uno:
        yield uno


@pytest.fixture
def link(uno, ten_commands):
    with open_link(uno.port, ten_commands, timing=Timing(stall=60)) as link:
        assert link.wait_ready(30)
        yield link


def test_the_firmware_has_no_heap(firmware):
    symbols = subprocess.run(["avr-nm", firmware], capture_output=True, text=True).stdout.split()
    assert "main" in symbols
    assert "malloc" not in symbols


def test_commands_drive_the_pins_and_each_stop_halts_them(uno, link):
    for id_, motion, stop in [(1, FORWARD, 6), (2, BACKWARD, 10), (1, FORWARD, 0)]:
        link.send(id_)
        started = uno.wait_for(motion)
        link.send(stop)
        assert uno.wait_for(STILL) - started < 1.5  # unstopped, it runs 2 s
    assert len(uno.motions) == 6


def test_each_motion_ends_by_itself_under_a_live_heartbeat(uno, link):
    for id_, motion, seconds in [(3, LEFT, 0.5), (4, RIGHT, 0.5), (9, RIGHT, 1), (1, FORWARD, 2)]:
        link.send(id_)
        started = uno.wait_for(motion)
        assert uno.wait_for(STILL) - started == pytest.approx(seconds, abs=0.45)
    assert [notice.kind for notice in link.notices()] == ["connected"]


def test_reports_and_other_words_move_nothing(uno, link):
    link.status("testing")
    link.report(AccuracyReport.from_takes([Take("前進", None, "$CMD,1\n" + "王" * 40, "fast")]))
    for id_ in (5, 7, 8):
        link.send(id_)
    assert link.drain(30)
    assert (link.acknowledged, uno.motions) == (3, [])


@pytest.mark.parametrize("fault", [SimulatedUno.reset, SimulatedUno.hang])
def test_a_reset_or_a_hung_sketch_stops_the_car_and_the_link_returns(uno, link, fault):
    link.send(1)
    started = uno.wait_for(FORWARD)
    link.notices()
    fault(uno)
    assert uno.wait_for(STILL) - started < 1.5
    while not any(notice.kind == "connected" for notice in link.notices()):
        assert time.monotonic() - started < 30
        time.sleep(0.01)
    link.send(2)
    uno.wait_for(BACKWARD)
    assert uno.motions[:3] == [FORWARD, STILL, BACKWARD]


@pytest.mark.parametrize("loop", ["alive", "hung"])
def test_killing_or_hanging_the_robot_stops_the_motors_within_a_second(uno, ten_commands, loop):
    script = ROBOT.format(commands=ten_commands)
    with subprocess.Popen([sys.executable, "-c", script, uno.port, loop]) as robot:
        try:
            failed = uno.wait_for(FORWARD, timeout=60)
            if loop == "alive":
                robot.kill()
                failed = time.monotonic()
            assert uno.wait_for(STILL) - failed < 1
        finally:
            robot.kill()


def test_firmware_for_another_list_is_caught(uno, ten_commands):
    with (
        open_link(uno.port, ten_commands[:9]) as link,
        pytest.raises(LinkError, match="another command list"),
    ):
        link.wait_ready(30)
