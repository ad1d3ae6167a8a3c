#!/usr/bin/env python3
"""Draw Kiln's speed-up over the fastest peer of each row. Usage: chart.py RESULTS.csv... > chart.svg"""

import math
import sys
from html import escape

from compare import read

COLOURS = {"small": "#d9822b", "large": "#1f6fb2"}
TICKS = (0.5, 1, 2, 4, 8, 16)
LEFT, TOP, ROW_HEIGHT, OCTAVE = 230, 50, 15, 90


def x_of(speedup: float) -> float:
    return LEFT + OCTAVE * math.log2(min(max(speedup, TICKS[0]), TICKS[-1]) / TICKS[0])


def main() -> None:
    rows: dict[str, dict[str, float]] = {}
    for (size, row), peers in read(sys.argv[1:]).items():
        ours = peers.pop("kiln", None)
        if ours is not None and peers:
            rows.setdefault(row, {})[size] = min(peers.values()) / ours

    width, bottom = x_of(TICKS[-1]) + 30, TOP + ROW_HEIGHT * len(rows)
    print(f'<svg xmlns="http://www.w3.org/2000/svg" width="{width:.0f}" height="{bottom + 10}"')
    print('     font-family="sans-serif" font-size="11">')
    print('<rect width="100%" height="100%" fill="white"/>')
    print(f'<text x="10" y="16">Speed-up over the fastest peer, from {TICKS[0]} to {TICKS[-1]}</text>')
    for place, (size, colour) in enumerate(COLOURS.items()):
        print(f'<text x="{width - 130 + 60 * place:.0f}" y="16" fill="{colour}">&#9679; {size}</text>')
    for tick in TICKS:
        x, shade = x_of(tick), "#000" if tick == 1 else "#ddd"
        print(f'<path d="M{x:.0f} {TOP - 10}V{bottom}" stroke="{shade}"/>')
        print(f'<text x="{x:.0f}" y="{TOP - 14}" text-anchor="middle">{tick}</text>')
    for place, (row, speedups) in enumerate(sorted(rows.items())):
        y = TOP + ROW_HEIGHT * place
        print(f'<text x="{LEFT - 12}" y="{y + 4}" text-anchor="end">{escape(row)}</text>')
        for size, speedup in speedups.items():
            print(f'<circle cx="{x_of(speedup):.1f}" cy="{y}" r="4" fill="{COLOURS[size]}"/>')
    print("</svg>")


if __name__ == "__main__":
    main()
