"""The `auv-server` command."""

import signal
import sys

from auv_gym import _native


def main() -> int:
    # The server stops itself on Ctrl-C. Python's own handler would add a traceback afterwards.
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    return _native.run_server(sys.argv)
