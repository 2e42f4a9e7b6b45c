"""The `irdsl` process, also as `python -m irdsl`."""

import gc
import sys


def run() -> None:
    """Nodes hold no cycles, so the collector would mostly look through them in vain."""
    gc.set_threshold(100_000)
    from irdsl.tools.cli import main

    status = main()
    gc.freeze()
    sys.exit(status)


if __name__ == "__main__":
    run()
