"""The `mutua` command, which `python -m mutua` runs too."""

import signal
import sys

from ._native import run_command


def main() -> int:
    """Run the command on this process's arguments, and return its exit code."""
    # Python's own handler would act only once the command had finished.
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    return run_command(["mutua", *sys.argv[1:]])


if __name__ == "__main__":
    sys.exit(main())
