"""The ``graphhc`` command. This file imports next to nothing, so that it meets an early Ctrl-C."""

import atexit
import gc
import sys
from collections.abc import Sequence


def main(arguments: Sequence[str] | None = None) -> int:
    """Run a command, by default that of this process, and return its exit status."""
    if arguments is None:
        arguments = sys.argv[1:]
        # A full collection walks every object of torch and scikit-learn, and frees none of them.
        gc.set_threshold(*gc.get_threshold()[:2], 1000)
        atexit.register(gc.freeze)
    try:
        from graphhc.cli.app import run

        return run(list(arguments))
    except KeyboardInterrupt:
        return 130
