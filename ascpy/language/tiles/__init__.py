"""The tile layer: NumPy-like values over a loop that splits its range between the cores.

Tracing records `steps`, which never reach a pass: when a tile loop ends, `lowering` replaces them
by copies and vector functions.
"""
