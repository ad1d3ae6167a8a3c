"""The command line of the peers in Python, which picks rows as that of kiln-bench does."""

import argparse
from collections.abc import Iterator
from itertools import chain

import array_rows
from array_rows import SIZES, Draws, Row
from wide import table


def selected_rows(description: str | None, draws: Draws) -> Iterator[tuple[str, Iterator[Row]]]:
    """Prints the CSV's heading, and gives each size with its rows."""
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("--size", choices=SIZES)
    parser.add_argument("--filter", default="")
    parser.add_argument("--wide", choices=SIZES, help="adds the wide rows at that size")
    options = parser.parse_args()

    def is_wanted(name: str) -> bool:
        return any(part in name for part in options.filter.split(","))

    print("size,row,peer,microseconds")
    for size in [options.size] if options.size else SIZES:
        wide = table.rows(size, draws, is_wanted) if options.wide == size else ()
        yield size, chain((row for row in array_rows.rows(size, draws) if is_wanted(row.name)), wide)
