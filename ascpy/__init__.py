"""Compile Python kernels to Ascend C for the Ascend 950."""

__version__ = "0.1.0"
