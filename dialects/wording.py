"""Phrases that messages share."""

from collections.abc import Iterable


def listing(items: Iterable[object], conjunction: str = "or") -> str:
    """`a, b or c`."""
    *leading, last = map(str, items)
    return f"{', '.join(leading)} {conjunction} {last}" if leading else last
