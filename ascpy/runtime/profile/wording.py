"""Sizes, counts and places in the source, as a profile writes them."""

import os


def format_bytes(count: float) -> str:
    for unit, size in (("GiB", 2**30), ("MiB", 2**20), ("KiB", 2**10)):
        if count >= size:
            return f"{count / size:.4g} {unit}"
    return f"{count:.4g} B"


def format_place(file: str, line: int) -> str:
    """Safe to print whatever the file's name holds."""
    return f"{printable(os.path.basename(file))}:{line}" if line else ""


def printable(text: str) -> str:
    return "".join(each if each.isprintable() else ascii(each)[1:-1] for each in text)


def count_of(number: int, noun: str, plural: str = "s") -> str:
    return f"{number:,} {noun}{'' if number == 1 else plural}"
