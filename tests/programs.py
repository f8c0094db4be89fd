"""Running `kouling` and `kouling-host` as a user does."""

import json
import os
import subprocess
import sys
import threading
from pathlib import Path

from sound_server import wait_until


def command_line(program, *arguments):
    return [Path(sys.executable).with_name(program), *map(str, arguments)]


def run(program, *arguments, status=0, **options):
    if "input" not in options:
        options["stdin"] = subprocess.DEVNULL
    done = subprocess.run(
        command_line(program, *arguments), capture_output=True, timeout=300, **options
    )
    done.stdout, done.stderr = done.stdout.decode(), done.stderr.decode()
    assert "Traceback" not in done.stderr, done.stderr
    assert done.returncode == status, done.stdout + done.stderr
    return done


def json_lines(text):
    return [json.loads(line) for line in text.splitlines()]


class Running(subprocess.Popen):
    """A program in the background, whose output so far is in `out` and `err`."""

    def __init__(self, program, *arguments, environment=None, stdin=subprocess.DEVNULL):
        super().__init__(
            command_line(program, *arguments),
            env=os.environ | (environment or {}),
            stdin=stdin,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
        )
        self.out, self.err = [], []
        self._readers = [
            threading.Thread(target=lambda s=stream, to=lines: to.extend(map(bytes.decode, s)))
            for stream, lines in ((self.stdout, self.out), (self.stderr, self.err))
        ]
        for reader in self._readers:
            reader.start()

    def __exit__(self, *details):
        self.kill()
        self.finish()
        super().__exit__(*details)
        print(*self.out, *self.err, sep="")  # pytest shows it if the test fails

    def finish(self):
        self.wait(30)
        for reader in self._readers:
            reader.join()
        return self.returncode

    def wait_for_message(self, text, times=1):
        wait_until(lambda: sum(text in line for line in self.err) >= times, repr(text), 60)

    def events(self, kind):
        return [line for line in json_lines("".join(self.out)) if line["event"] == kind]
