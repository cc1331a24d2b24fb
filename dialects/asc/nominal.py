"""Quick `isinstance` tests for the dialect's ops and types."""

from abc import ABCMeta


class Nominal(ABCMeta):
    """The test of an abstract class runs in Python, for virtual subclasses that ours lack."""

    __instancecheck__ = type.__instancecheck__
    __subclasscheck__ = type.__subclasscheck__
