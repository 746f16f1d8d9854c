"""Time the chapters' own code beside wgpu-py, and beside PyTorch where it has the same GPU."""

import argparse
from contextlib import ExitStack
import json
from pathlib import Path
import subprocess
import sys

from vksteps import support
from vksteps.paths import ROOT

from bench import figures, frames, products, report, starts, sums, trips
from bench.rig import MIB, create_parser, open_rig

JOBS = {"starts": starts.run, "trips": trips.run, "sums": sums.run, "frames": frames.run}
JOBS["products"] = products.run


def parse_arguments() -> argparse.Namespace:
    parser = create_parser(__doc__, "python -m bench")
    parser.add_argument("--only", choices=JOBS, action="append", help="run this job; may repeat")
    parser.add_argument(
        "--largest",
        type=support.positive,
        metavar="MIB",
        help="the largest array (at most 1024; default: that on a large card, else 128)",
    )
    parser.add_argument("--out", type=Path, default=ROOT / ".cache" / "bench", help="for results")
    return parser.parse_args()


def main(stack: ExitStack) -> None:
    args = parse_arguments()
    try:
        args.out.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        sys.exit(f"Cannot write to {args.out}: {error.strerror}")
    rig = open_rig(stack, args.device, args.largest and args.largest * MIB)
    results = {"machine": rig.describe()}
    for name in args.only or JOBS:
        print(f"Timing {name}", file=sys.stderr, flush=True)
        results[name] = JOBS[name](rig)
        (args.out / "performance.json").write_text(json.dumps(results, indent=1) + "\n")
    figures.draw(results, args.out)
    print(report.describe(results))
    print(f"The numbers and figures are in {args.out}")


if __name__ == "__main__":
    if __debug__:  # the chapters would turn validation on
        sys.exit(subprocess.call([sys.executable, "-O", "-m", "bench", *sys.argv[1:]]))
    with support.explain_failures(), ExitStack() as stack:
        main(stack)
