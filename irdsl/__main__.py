"""`python -m irdsl`."""

import sys

from irdsl.tools.cli import main

if __name__ == "__main__":
    sys.exit(main())
