"""Prints the fit: `python benchmarks/timing_fit [WORD...]`, for the rows that have those words."""

import sys
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1]))

from timing_fit import FITTED
from timing_fit.rows import CLEAR_RATIO, TOLERANCES, Comparison, Row, clear_pairs, compare


def print_table(rows: list[Row]) -> list[Comparison]:
    print("| Row | Time | Modelled | Published | Error |\n|---|---|--:|--:|--:|")
    found = []
    for row in rows:
        for each in compare(row):
            unit = " µs" if row.baseline is None else ""
            print(
                f"| {row} | {each.measure} | {each.modelled:,.2f}{unit} "
                f"| {each.published:,.2f}{unit} | {each.error:+.1%}{' MISS' * (not each.fits)} |",
                flush=True,
            )
            found.append(each)
    return found


def main(words: list[str]) -> int:
    everything = print_table([row for row in FITTED if all(word in str(row) for word in words)])
    print("\n| Time | Rows | Worst error | Target | In |\n|---|--:|--:|--:|---|")
    for measure, tolerance in TOLERANCES.items():
        if found := [each for each in everything if each.measure == measure]:
            worst = max(found, key=lambda each: abs(each.error))
            print(
                f"| {measure} | {len(found)} | {worst.error:+.1%} | {tolerance:.0%} | {worst.row} |"
            )
    pairs = list(clear_pairs(everything))
    backwards = [(fast, slow) for fast, slow in pairs if fast.modelled >= slow.modelled]
    print(
        f"\nOf {len(pairs)} pairs of variants that differ by {CLEAR_RATIO - 1:.0%} or more on the "
        f"device, {len(backwards)} are ranked otherwise."
    )
    for fast, slow in backwards:
        print(f"The device's {fast.measure} time is less for {fast.row} than for {slow.row}.")
    return int(bool(backwards) or not all(each.fits for each in everything))


sys.exit(main(sys.argv[1:]))
