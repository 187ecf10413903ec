"""`make bench`, or `make bench ARGS="smooth load"` for some of it."""

import argparse
import sys

from benchmarks import load, peers
from benchmarks.catalogue import WORKLOADS

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", help=f"any of {', '.join(WORKLOADS)}, load")
    names = parser.parse_args().names or [*WORKLOADS, "load"]
    if unknown := set(names) - {*WORKLOADS, "load"}:
        parser.error(f"unknown: {', '.join(unknown)}")
    workloads = [name for name in names if name in WORKLOADS]
    agreed = not workloads or peers.compare(workloads)
    if "load" in names:
        load.report()
    sys.exit(0 if agreed else "A peer's answer differs from ours.")
