"""The ``graphhc`` command. This file imports next to nothing, so that it meets an early Ctrl-C."""

import sys
from collections.abc import Sequence


def main(arguments: Sequence[str] | None = None) -> int:
    """Run a command, by default that of this process, and return its exit status."""
    try:
        from graphhc.cli.app import run

        return run(list(sys.argv[1:] if arguments is None else arguments))
    except KeyboardInterrupt:
        return 130
