"""Runs a user's command on a script, with no shell and under a time limit."""

from __future__ import annotations

import argparse
import math
import os
import signal
import subprocess
import sys
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory, TemporaryFile
from typing import IO, NamedTuple

from .console import UsageError

PLACEHOLDER = "{}"
DEFAULT_TIMEOUT = 60.0
KEPT_OUTPUT = 4096  # bytes


class Outcome(NamedTuple):
    """`status` is None after a timeout, and negative after a signal.

    `output` is the end of what the command wrote to standard output and standard error.
    """

    status: int | None
    output: str

    @property
    def succeeded(self) -> bool:
        return self.status == 0

    def __str__(self) -> str:
        if self.status is None:
            return "ran out of time"
        if self.status < 0:
            return f"was killed by signal {-self.status}"
        return f"exited with status {self.status}"


class Command:
    """Each `{}` in the words stands for the script's path. With none, the path is added last."""

    def __init__(self, words: Sequence[str], timeout: float = DEFAULT_TIMEOUT) -> None:
        if not words:
            raise UsageError("the command is empty")
        has_path = any(PLACEHOLDER in word for word in words)
        self.words = list(words) if has_path else [*words, PLACEHOLDER]
        self.timeout = timeout

    def run(self, script: str) -> Outcome:
        return self.run_all([script])[0]

    def run_all(self, scripts: Sequence[str]) -> list[Outcome]:
        """Run the command on all the scripts at once. No process or file outlives the call."""
        with ExitStack() as stack:
            waits = [stack.enter_context(self._started(script)) for script in scripts]
            return [wait() for wait in waits]

    @contextmanager
    def _started(self, script: str) -> Iterator[Callable[[], Outcome]]:
        # The output goes to a file, since a grandchild could hold a pipe open for ever.
        with (
            TemporaryDirectory(prefix="irdsl-", ignore_cleanup_errors=True) as folder,
            TemporaryFile() as output,
        ):
            path = Path(folder, "input.tvms")
            path.write_text(script, encoding="utf-8", errors="surrogateescape")
            process = self._spawn(path, output)
            deadline = time.monotonic() + self.timeout

            def wait() -> Outcome:
                with suppress(subprocess.TimeoutExpired):
                    process.wait(deadline - time.monotonic())
                output.seek(max(0, os.fstat(output.fileno()).st_size - KEPT_OUTPUT))
                return Outcome(process.poll(), output.read(KEPT_OUTPUT).decode(errors="replace"))

            try:
                yield wait
            finally:
                _kill_group(process)

    def _spawn(self, path: Path, output: IO[bytes]) -> subprocess.Popen[bytes]:
        words = [word.replace(PLACEHOLDER, str(path)) for word in self.words]
        try:
            return subprocess.Popen(
                words,
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=subprocess.STDOUT,
                start_new_session=True,
            )
        except OSError as error:
            hint = "; no shell splits it into words, so leave out the quotes" * (" " in words[0])
            cause = (error.strerror or str(error)).lower()
            raise UsageError(f"cannot run '{self.words[0]}': {cause}{hint}") from None


def _kill_group(process: subprocess.Popen[bytes]) -> None:
    """End a process together with those that it started."""
    if sys.platform == "win32":
        process.kill()
    else:
        with suppress(ProcessLookupError, PermissionError):  # they have all ended
            os.killpg(process.pid, signal.SIGKILL)
    process.wait()


def add_timeout_argument(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--timeout",
        type=_seconds,
        default=DEFAULT_TIMEOUT,
        metavar="SECONDS",
        help=f"stop a run of the command after this long (default: {DEFAULT_TIMEOUT:g})",
    )


def _seconds(text: str) -> float:
    with suppress(ValueError):
        if 0 < (seconds := float(text)) < math.inf:
            return seconds
    raise argparse.ArgumentTypeError("expected a positive number of seconds")
