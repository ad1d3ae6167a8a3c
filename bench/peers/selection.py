"""The command line of the peers in Python, which picks rows as that of kiln-bench does."""

from argparse import ArgumentParser, Namespace
from collections.abc import Iterator

import array_rows
from array_rows import SIZES, Draws, Row
from wide import table


def option_parser(description: str | None) -> ArgumentParser:
    parser = ArgumentParser(description=description)
    parser.add_argument("--size", choices=SIZES)
    parser.add_argument("--filter", default="")
    parser.add_argument("--wide", choices=SIZES, help="adds the wide rows at that size")
    return parser


def selected_rows(options: Namespace, draws: Draws) -> Iterator[tuple[str, Row]]:
    """Prints the CSV's heading, and gives each row with its size."""

    def is_wanted(name: str) -> bool:
        return any(part in name for part in options.filter.split(","))

    print("size,row,peer,microseconds")
    for size in [options.size] if options.size else SIZES:
        yield from ((size, row) for row in array_rows.rows(size, draws) if is_wanted(row.name))
        if options.wide == size:
            yield from ((size, row) for row in table.rows(size, draws, is_wanted))
