"""Small operators for testing the framework."""

import ascpy as asc
from support.kernels import gm


class Count(asc.Struct):
    count: int
    factor: float = 1.0


def counted(y):
    return asc.Launch(Count(count=y.size), blocks=1)


@asc.jit
def copy_kernel(x: asc.GlobalAddress, y: asc.GlobalAddress, tiling: Count):
    for i in range(tiling.count):
        gm(y).set_value(i, gm(x).get_value(i))


def declare(name="Probe", **changes):
    """An operator that copies float32, but for the changes."""
    declaration = {
        "inputs": ["x"],
        "outputs": ["y"],
        "dtypes": [asc.float32],
        "shape": "x",
        "tiling": counted,
        "kernel": copy_kernel,
    }
    return asc.Operator(name, **declaration | changes)


def split_shapes(x, bias):
    if bias is not None and bias.shape != x.shape:
        raise ValueError(f"bias has shape {bias.shape}, and x {x.shape}")
    return [x.shape, (1,)]


def split_tiling(x, factor, negate):
    return asc.Launch(Count(count=x.size, factor=factor), blocks=1, key=7 * negate, workspace=8)


@asc.jit
def split_kernel(
    x: asc.GlobalAddress,
    bias: asc.GlobalAddress | None,
    y: asc.GlobalAddress,
    count: asc.GlobalAddress,
    workspace: asc.GlobalAddress[asc.int64],
    tiling: Count,
    key: asc.ConstExpr[int],
):
    for i in range(tiling.count):
        value = gm(x).get_value(i) * tiling.factor
        if bias is not None:
            value += gm(bias).get_value(i)
        gm(y).set_value(i, -value if key == 7 else value)
    gm(workspace).set_value(0, tiling.count)
    gm(count).set_value(0, gm(workspace).get_value(0))


def with_everything(**changes):
    """y = ±(x * factor + bias), and its size: two outputs, two keys and a workspace."""
    return declare(
        "Affine",
        inputs=["x", asc.Input("bias", optional=True)],
        outputs=["y", "count"],
        dtypes=[(dtype, dtype, dtype, asc.int64) for dtype in (asc.float32, asc.float16)],
        attrs=[asc.Attr("factor", float), asc.Attr("negate", bool, False)],
        shape=split_shapes,
        tiling=split_tiling,
        kernel=split_kernel,
        keys=[0, 7],
        **changes,
    )
