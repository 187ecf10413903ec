"""`make bench`: every method at five sizes, through each interface and beside the peers."""

import argparse
import os
import sys
import tempfile

# Before the peers are imported.
os.environ |= dict.fromkeys(
    ["OPENBLAS_NUM_THREADS", "OMP_NUM_THREADS", "RAYON_NUM_THREADS", "NUMBA_NUM_THREADS"], "1"
)

import benchmarks.workloads  # noqa: F401
from benchmarks import report
from benchmarks.compare import Comparison
from benchmarks.sample import SIZES
from fda_methods.runner import warm_up
from tests.harness import Served

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("names", nargs="*", help="only the workloads whose titles hold one of these")
parser.add_argument("--seed", type=int, default=0)
parser.add_argument(
    "--sizes",
    nargs="+",
    type=int,
    choices=range(len(SIZES)),
    default=range(len(SIZES)),
    help="by place, from 0",
)
parser.add_argument("--quick", action="store_true", help="leave out the client and `fda run`")
parser.add_argument("--figures", type=argparse.FileType("w"), help="a CSV file for every figure")
given = parser.parse_args()

warm_up(compute=True)
sizes = [list(SIZES)[place] for place in given.sizes]
rows = []
try:
    with tempfile.TemporaryDirectory() as folder, Served(folder) as service:
        comparison = Comparison(service.serve(workers=1), every_interface=not given.quick)
        rows.extend(
            comparison.rows(
                lambda title: any(name in title for name in given.names or [""]), sizes, given.seed
            )
        )
finally:  # a late failure, or Ctrl-C, keeps what was measured
    report.ratios(rows, sizes)
    print(*report.faults(rows), sep="\n")
    if given.figures:
        report.write_figures(rows, given.figures)
sys.exit(
    0 if all(each.agrees for row in rows for each in row.rivals) else "A peer's answer differs from ours."
)
