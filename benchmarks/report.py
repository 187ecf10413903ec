"""The table of ratios, and every figure behind it."""

import csv
from itertools import groupby

from benchmarks.measure import table


def ratios(rows, sizes):
    """Our milliseconds in the worker, and how many times as long the fastest peer takes. Bold is short of target."""
    lines = []
    for title, own in groupby(rows, lambda row: row.title):
        own = list(own)
        peers = dict.fromkeys(row.rivals[0].name for row in own if row.rivals)
        cells = [_cell(row) for row in own]
        if not own[0].size:
            title, cells = f"{title} ({own[0].target}×)", [*cells, *[""] * (len(sizes) - 1)]
        lines.append([title, ", ".join(peers), *cells])
    table(["workload", "fastest peer", *sizes], lines)


def _cell(row):
    ours = _rounded(1000 * row.seconds["worker"])
    if not row.rivals:
        return ours
    ratio = f"{'>' * (row.rivals[0].difference is None)}{_rounded(row.ratio)}×"
    return f"{ours} · " + (ratio if row.ratio >= row.target else f"**{ratio}**")


def _rounded(number):
    return f"{number:,.{0 if number >= 10 else 1 if number >= 0.1 else 2}f}"


def faults(rows):
    """What the table does not show."""
    for row in rows:
        name, seconds = f"{row.title} {row.size}", row.seconds
        for each in row.rivals:
            if not each.agrees:
                yield f"{name}: the answer of {each.name} differs by {each.difference:.2g}"
        if row.rivals and 0.1 < row.rivals[0].seconds < seconds["HTTP"]:
            yield f"{name}: over HTTP it takes {seconds['HTTP'] / row.rivals[0].seconds:.1f} times the peer's time"
        if not 1 / 3 <= row.estimate / seconds["worker"] <= 3:
            yield f"{name}: it took {seconds['worker']:.2g} s, and the estimate is {row.estimate:.2g} s"


def write_figures(rows, file):
    """A line for each of our interfaces and each peer."""
    writer = csv.writer(file, lineterminator="\n")
    writer.writerow(["workload", "size", "by", "milliseconds", "added megabytes", "difference"])
    for row in rows:
        lines = [
            (name, seconds, row.megabytes if name == "engine" else None, None)
            for name, seconds in row.seconds.items()
        ]
        lines.append(("estimate", row.estimate, None, None))
        lines += [
            (
                each.name,
                each.seconds,
                each.megabytes,
                "stopped" if each.difference is None else f"{each.difference:.1g}",
            )
            for each in row.rivals
        ]
        for name, seconds, megabytes, difference in lines:
            writer.writerow(
                [
                    row.title,
                    row.size,
                    name,
                    f"{1000 * seconds:.2f}",
                    megabytes and round(megabytes),
                    difference,
                ]
            )
