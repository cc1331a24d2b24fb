"""Stand-ins for a launch's arguments, under the names that pyasc programs use."""

from typing import Any


class Mock:
    def __init__(self, dtype: Any) -> None:
        self.dtype = dtype


class MockTensor(Mock):
    """An array of `dtype` with no memory: a launch on it compiles, and runs nothing."""


class MockValue(Mock):
    """A number of `dtype` with no value: a launch on it compiles, and runs nothing."""
