"""The wide rows as Python's array libraries write them. Each module matches a file of bench/wide."""
