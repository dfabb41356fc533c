"""Writes the table of schemas from the installed onnx and ONNX Runtime, or checks that it is current."""

import argparse
import sys
from pathlib import Path

from tools.schemas.table import table

TABLE = Path(__file__).parents[2] / "src/ops/schema/table.tsv"


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m tools.schemas", description=__doc__)
    parser.add_argument("--check", action="store_true", help="write nothing, and exit with 1 if the table is stale")
    checks, fresh = parser.parse_args().check, table()
    if not checks:
        TABLE.write_text(fresh, newline="\n")
    elif TABLE.read_text() != fresh:
        print(f"{TABLE} is out of date: run `python -m tools.schemas`", file=sys.stderr)
        return 1
    return 0


if __name__ == "__main__":
    sys.exit(main())
