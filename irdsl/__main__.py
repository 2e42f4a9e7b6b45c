"""The `irdsl` process, also as `python -m irdsl`."""

import gc
import sys
from collections.abc import Callable

# `print` leaves nothing to clean up. The language server would wait for its input thread.
WITHOUT_CLEAN_UP = (["print"], ["lsp"])


class Terminated(BaseException):
    """SIGTERM, raised so that temporary files and child processes are cleaned up."""


def _cleaning_up_on_sigterm(main: Callable[[], int]) -> int:
    import signal

    def terminate(number: int, frame: object) -> None:
        signal.signal(number, signal.SIG_DFL)  # a second signal does not wait for the clean-up
        raise Terminated

    try:
        if signal.getsignal(signal.SIGTERM) == signal.SIG_DFL:
            signal.signal(signal.SIGTERM, terminate)
        status = main()
        signal.signal(signal.SIGTERM, signal.SIG_DFL)
    except Terminated:
        signal.raise_signal(signal.SIGTERM)  # so that the parent sees how the process ended
        raise
    return status


def _spare_teardown() -> None:
    """Put the modules' globals in a frozen cycle, so that the exit spends no time freeing them."""
    modules = [it for it in sys.modules.copy().values() if type(it) is type(sys)]
    kept: list[object] = [vars(it).copy() for it in modules]
    kept.append(kept)
    gc.freeze()


def run() -> None:
    gc.set_threshold(100_000)  # nodes hold no cycles, so most collections would find nothing
    from irdsl.tools.cli import main

    status = main() if sys.argv[1:2] in WITHOUT_CLEAN_UP else _cleaning_up_on_sigterm(main)
    _spare_teardown()
    sys.exit(status)


if __name__ == "__main__":
    run()
