"""The `onnx-shapes` command, also run by `python -m onnx_shapes`."""

import signal
import sys

from ._native import run_command


def main() -> int:
    # Python would act on Ctrl-C only once the command has ended.
    if signal.getsignal(signal.SIGINT) is signal.default_int_handler:
        signal.signal(signal.SIGINT, signal.SIG_DFL)
    return run_command(sys.argv)


if __name__ == "__main__":
    sys.exit(main())
