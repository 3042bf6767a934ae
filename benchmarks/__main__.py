"""Prints the table of docs/performance.md. Name some parts to run only those.

It needs Postgres, Rscript with glmnet and pROC, 16 GB of memory and an otherwise idle machine.
"""

import sys

from benchmarks import bootstrap_speed, learners, workflows
from benchmarks.harness import HEADER, WORK

PARTS = {
    part.__name__: part
    for part in (
        workflows.opioid,
        learners.against_libraries,
        bootstrap_speed.bootstrap,
        workflows.extraction,
        learners.default_grids,
        workflows.transfusion,
        workflows.report,
        workflows.startup,
        workflows.tenfold,
        workflows.scoring,
        workflows.interfaces,
    )
}

if unknown := set(sys.argv[1:]) - PARTS.keys():
    sys.exit(f"There is no part {', '.join(unknown)}. Choose from: {', '.join(PARTS)}.")
WORK.mkdir(exist_ok=True)
print(HEADER)
for name in sys.argv[1:] or PARTS:
    for row in PARTS[name]():
        print(row, flush=True)
