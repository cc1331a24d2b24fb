"""The `tile` dialect. A tile program takes three forms on its way down to the `asc` dialect.

Tracing records `arrays`: values whose dimensions go by position, as in NumPy. `fuse-tiles` turns
them into `groups`, in which each dimension is a named axis and memory is reached by strides.
`stream-tiles` cuts each group into copies and sweeps of blocks that fit UB.
"""
