"""`python -m robustsep`."""

import sys

from robustsep.cli import main

if __name__ == "__main__":
    sys.exit(main())
