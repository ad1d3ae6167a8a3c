#!/usr/bin/env python3
"""Show the speed that each large row keeps on other layouts. Usage: layouts.py KILN-BENCH [ARG...]

Runs kiln-bench with each value of KILN_BENCH_LAYOUT. Speed is bandwidth where a row has one, since an odd
shape is a little larger. The exit status is 1 if a row fails.
"""

import os
import subprocess
import sys

OTHER_LAYOUTS = ("odd", "offset")


def measure(command: list[str], layout: str) -> dict[str, float]:
    """The speed of each row, in units that differ between rows."""
    environment = {**os.environ, "KILN_BENCH_LAYOUT": layout}
    run = subprocess.run(command, env=environment, stdout=subprocess.PIPE, text=True, check=False)
    if run.returncode != 0:
        sys.exit(f"layouts.py: {command[0]} failed on the {layout} layout")
    speeds = {}
    for line in run.stdout.splitlines()[2:]:
        _, row, microseconds, *bandwidth = line.split()
        speeds[row] = float(bandwidth[0]) if bandwidth else 1 / float(microseconds)
    return speeds


def main() -> None:
    if len(sys.argv) < 2:
        sys.exit(__doc__)
    command = [sys.argv[1], "--size", "large", *sys.argv[2:]]
    plain = measure(command, "plain")
    others = [measure(command, layout) for layout in OTHER_LAYOUTS]
    print(f"{'row':34}" + "".join(f"{layout:>8}" for layout in OTHER_LAYOUTS))
    for row, speed in plain.items():
        print(f"{row:34}" + "".join(f"{other[row] / speed:8.0%}" for other in others))


if __name__ == "__main__":
    main()
