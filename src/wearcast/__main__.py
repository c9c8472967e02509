"""`python -m wearcast` is the command."""

import sys

from wearcast.app.cli import main

if __name__ == "__main__":
    sys.exit(main())
