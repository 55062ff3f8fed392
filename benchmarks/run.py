"""Time every job beside its peers, and print the table of docs/benchmarks.md.

    python benchmarks/run.py [GROUP ...] [--only TEXT] [--seed N]

It needs Linux, the extra `benchmarks` and Debian's dataset-fashion-mnist.
"""

import argparse
import os
import warnings
from pkgutil import resolve_name
from statistics import geometric_mean

# A setting made for another processor would hold the peers' BLAS back. NumPy reads it on import.
for name in "OPENBLAS_CORETYPE", "OPENBLAS_L2_SIZE":
    os.environ.pop(name, None)

import data  # noqa: E402
from race import Race, duration, run  # noqa: E402
from threadpoolctl import threadpool_limits  # noqa: E402

GROUPS = {
    "epochs": "linear:equal_epochs",
    "few-epochs": "linear:few_epochs",
    "in-order": "linear:in_order",
    "perceptron": "linear:perceptron",
    "averaged": "linear:averaged",
    "predict": "linear:predict",
    "streams": "streams:races",
    "kernel": "kernel:races",
    "regressors": "regressors:races",
    "studies": "studies:races",
    "cluster": "cluster:races",
    "shell": "shell:races",
    "first-runs": "shell:first_runs",
}
HEADER = """\
| Job | Data | Ours | Times as fast as | Floor | Quality | Peak MB | Bandwidth |
|---|---|--:|---|--:|---|---|--:|"""


def bandwidth():
    """Bytes a second that one core reads, from an array far larger than any cache."""
    numbers = data.random().random(100_000_000)
    with threadpool_limits(1):
        ways = run(Race("", "", lambda: numbers @ numbers, {"max": numbers.max}))
    return numbers.nbytes / min(way.seconds for way in ways)


def ratio(times):
    return f"{times:.1f}×" if times < 99.5 else f"{times:,.0f}×"


def row(race, finishes, most_bytes):
    ours, *peers = finishes
    ratios = [peer.seconds / ours.seconds for peer in peers]
    floor = "" if race.floor is None else f"{race.floor:g}×"
    cells = [
        race.job,
        race.data,
        duration(ours.seconds),
        ", ".join(f"{name} {ratio(times)}" for name, times in zip(race.peers, ratios, strict=True)),
        f"**{floor} missed**" if floor and ratios[0] < race.floor else floor,
        " / ".join(race.quality(each.result) for each in finishes) if race.quality else "",
        " / ".join(f"{each.megabytes:,.0f}" for each in finishes) if race.calls == 1 else "",
        f"{race.read / ours.seconds / most_bytes:.0%}" if race.read else "",
    ]
    return f"| {' | '.join(cells)} |"


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("groups", nargs="*", metavar="GROUP", help=", ".join(GROUPS))
    parser.add_argument("--only", default="", help="the rows whose job or data has this text")
    parser.add_argument("--seed", type=int, default=0, help="draws other data")
    args = parser.parse_args()
    if unknown := set(args.groups) - set(GROUPS):
        parser.error(f"no such group: {', '.join(unknown)}")
    warnings.simplefilter("ignore")
    data.SEED, most_bytes = args.seed, bandwidth()
    print(f"One core reads {most_bytes / 1e9:.0f} GB/s.\n\n{HEADER}")
    for group in args.groups or GROUPS:
        ratios = {}
        for race in resolve_name(GROUPS[group])():
            if args.only in f"{race.job} {race.data}":
                finishes = run(race)
                print(row(race, finishes, most_bytes), flush=True)
                if group.endswith("epochs"):
                    ratios.setdefault(race.job, []).append(
                        finishes[1].seconds / finishes[0].seconds
                    )
        for job, each in ratios.items():
            mean = geometric_mean(each)
            floor = "8×" if mean >= 8 else "**8× missed**"
            print(f"| {job} | **Geometric mean** | | sklearn **{ratio(mean)}** | {floor} | | | |")


if __name__ == "__main__":
    main()
