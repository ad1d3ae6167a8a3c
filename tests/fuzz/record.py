"""A file with a line for each batch that has been compared, so that a long run can stop and go on."""

from __future__ import annotations

import json
from collections import Counter
from pathlib import Path

from lowerings import Tally


class Record:
    def __init__(self, path: Path | None, conditions: str) -> None:
        """Only the lines that were written under the same `conditions` count."""
        self.path = path
        self.conditions = conditions

    def find(self, seeds: range) -> Tally | None:
        lines = self.path.read_text().splitlines() if self.path and self.path.exists() else []
        for entry in map(json.loads, reversed(lines)):
            if entry["seeds"] == [seeds.start, seeds.stop] and entry["conditions"] == self.conditions:
                return Tally(
                    {name: Counter(images) for name, images in entry["agreed"].items()}, entry["problems"]
                )
        return None

    def add(self, seeds: range, tally: Tally) -> None:
        if self.path:
            entry = {"seeds": [seeds.start, seeds.stop], "conditions": self.conditions, **vars(tally)}
            with self.path.open("a") as file:
                file.write(json.dumps(entry) + "\n")
