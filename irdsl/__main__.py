"""The `irdsl` process, also as `python -m irdsl`."""

import gc
import signal
import sys


class Terminated(BaseException):
    """SIGTERM, raised so that temporary files and child processes are cleaned up."""


def _terminate(number: int, frame: object) -> None:
    signal.signal(number, signal.SIG_DFL)  # a second signal does not wait for the clean-up
    raise Terminated


def run() -> None:
    gc.set_threshold(100_000)  # nodes hold no cycles, so most collections would find nothing
    from irdsl.tools.cli import main

    try:
        # The language server writes no files, and would wait for its input thread while unwinding.
        if signal.getsignal(signal.SIGTERM) == signal.SIG_DFL and sys.argv[1:2] != ["lsp"]:
            signal.signal(signal.SIGTERM, _terminate)
        status = main()
        signal.signal(signal.SIGTERM, signal.SIG_DFL)
    except Terminated:
        signal.raise_signal(signal.SIGTERM)  # so that the parent sees how the process ended
        raise
    gc.freeze()
    sys.exit(status)


if __name__ == "__main__":
    run()
