"""Passes models through this process, and prints its resident bytes after a tenth of them and after all.

Usage: resident.py ARCHIVE infer|check COUNT. It needs Linux, and no package but onnx_shapes.
"""

import contextlib
import importlib
import json
import mmap
import sys
import zipfile
from pathlib import Path


def resident() -> int:
    return int(Path("/proc/self/statm").read_text().split()[1]) * mmap.PAGESIZE


def main(archive: str, call: str, count: int) -> None:
    onnx_shapes = importlib.import_module("onnx_shapes")
    figures = []
    with zipfile.ZipFile(archive) as models:
        for number in range(count):
            ranges = {f"n{at}": f"2..{5000 + number}" for at in range(4)} if call == "check" else {}
            with contextlib.suppress(onnx_shapes.ModelError, onnx_shapes.UndecidedError):
                getattr(onnx_shapes, call)(models.read(str(number)), **ranges)
            if number + 1 in (count // 10, count):
                figures.append(resident())
    print(json.dumps(figures))


if __name__ == "__main__":
    main(sys.argv[1], sys.argv[2], int(sys.argv[3]))
