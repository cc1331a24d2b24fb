"""Gives addresses to sizes that are each needed for a span of time."""

import heapq
from bisect import bisect_left
from collections.abc import Sequence
from typing import NamedTuple

Range = tuple[int, int]

# Placing the largest first wastes less, but takes quadratic time.
_MAX_BY_SIZE = 200


class Request(NamedTuple):
    first: int
    last: int
    size: int


def free_ranges(taken: Sequence[Range], limit: int) -> list[Range]:
    free, start = [], 0
    for low, high in [*sorted(taken), (limit, limit)]:
        if min(low, limit) > start:
            free.append((start, min(low, limit)))
        start = max(start, high)
    return free


def pack(requests: Sequence[Request], taken: Sequence[Range], limit: int) -> list[int] | None:
    """An address below `limit` for each, or None if none is found."""
    addresses = _in_time_order(requests, free_ranges(taken, limit))
    if addresses is None and len(requests) <= _MAX_BY_SIZE and peak(requests)[0] <= limit:
        return _largest_first(requests, taken, limit)
    return addresses


def peak(requests: Sequence[Request]) -> tuple[int, int]:
    """The most bytes that are needed at once, and when."""
    changes = [(r.first, r.size) for r in requests] + [(r.last + 1, -r.size) for r in requests]
    used, most = 0, (0, 0)
    for time, change in sorted(changes):
        used += change
        if used > most[0]:
            most = used, time
    return most


def _first_fit(free: Sequence[Range], size: int) -> int | None:
    return next((n for n, (low, high) in enumerate(free) if high - low >= size), None)


def _in_time_order(requests: Sequence[Request], free: list[Range]) -> list[int] | None:
    addresses = [0] * len(requests)
    active: list[tuple[int, int, int]] = []
    for index in sorted(range(len(requests)), key=lambda n: requests[n].first):
        first, last, size = requests[index]
        while active and active[0][0] < first:
            _, low, high = heapq.heappop(active)
            at = bisect_left(free, (low, high))
            if at < len(free) and free[at][0] == high:
                high = free.pop(at)[1]
            if at and free[at - 1][1] == low:
                at -= 1
                low = free.pop(at)[0]
            free.insert(at, (low, high))
        if not size:
            continue
        if (found := _first_fit(free, size)) is None:
            return None
        low, high = free[found]
        free[found : found + 1] = [(low + size, high)] * (low + size < high)
        addresses[index] = low
        heapq.heappush(active, (last, low, low + size))
    return addresses


def _largest_first(
    requests: Sequence[Request], taken: Sequence[Range], limit: int
) -> list[int] | None:
    placed: dict[int, Range] = {}
    for index in sorted(range(len(requests)), key=lambda n: -requests[n].size):
        first, last, size = requests[index]
        near = [
            at
            for n, at in placed.items()
            if requests[n].first <= last and first <= requests[n].last
        ]
        free = free_ranges([*taken, *near], limit)
        if (found := _first_fit(free, size)) is None:
            return None
        placed[index] = free[found][0], free[found][0] + size
    return [placed[index][0] for index in range(len(requests))]
