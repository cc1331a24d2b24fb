"""Kernels that show how arguments reach the device, for launches and for `--project`."""

import ascpy as asc


class Span(asc.Struct, pack=2):
    flag = asc.Field(bool)
    first = asc.Field(asc.int64)
    weights = asc.Field(asc.float16, length=2)


class Layout(asc.Struct):
    small = asc.Field(asc.int8)
    spans = asc.Field(Span, length=2)
    ratio = asc.Field(asc.float32)
    last = asc.Field(asc.uint16)


LAYOUT = Layout(
    small=-3,
    spans=[
        Span(flag=True, first=-(2**20), weights=[0.5, 2]),
        Span(flag=False, first=7, weights=[3]),
    ],
    ratio=1.25,
    last=65535,
)
LAYOUT_VALUES = [-3, 1, -(2**20), 0.5, 2, 0, 7, 3, 0, 1.25, 65535]


@asc.jit
def echo(
    out: asc.GlobalAddress[asc.float32],
    tiny: asc.int8,
    layout: Layout,
    narrow: asc.float16,
    wide: int,
    brain: asc.bfloat16,
    flag: bool = True,
    ratio: float = 1e-06,
):
    """Writes `layout`, then the other numbers. Their order needs padding between them."""
    values = [layout.small]
    for index in asc.static_range(2):
        span = layout.spans[index]
        values += [span.flag, span.first, span.weights[0], span.weights[1]]
    values += [layout.ratio, layout.last, tiny, narrow, wide >> 32, brain, flag, ratio]
    out_gm = asc.GlobalTensor(out)
    for index in asc.static_range(len(values)):
        out_gm.set_value(index, values[index].cast(asc.float32))


@asc.jit
def last_of_each(xs: asc.GlobalAddress[asc.float32], ys: asc.GlobalAddress[asc.float32]):
    """Of two lists of tensors, gives each y the last element of its x, which has up to two axes."""
    inputs, outputs, desc = (
        asc.ListTensorDesc(xs),
        asc.ListTensorDesc(ys),
        asc.TensorDesc(asc.float32),
    )
    desc.set_shape_addr(asc.array(asc.uint64, 2))
    for index in range(inputs.get_size()):
        inputs.get_desc(desc, index)
        x_gm = desc.get_data_obj()
        last = x_gm.get_value(desc.get_shape(0) * desc.get_shape(1) - 1)
        asc.GlobalTensor(outputs.get_data_ptr(index, asc.float32)).set_value(0, last)


@asc.jit(insert_sync=True)
def rotate(
    x: asc.GlobalAddress[asc.int32],
    shared: asc.GlobalAddress[asc.int32],
    y: asc.GlobalAddress[asc.int32],
):
    """Each core has a row of 64, and takes the next core's through `shared`."""
    core, row = asc.get_block_idx(), asc.LocalTensorAuto(asc.int32, 64)
    shared_gm = asc.GlobalTensor(shared)
    asc.data_copy(row, asc.GlobalTensor(x)[core * 64 :], 64)
    asc.data_copy(shared_gm[core * 64 :], row, 64)
    asc.sync_all()
    asc.data_copy(row, shared_gm[(core + 1) % asc.get_block_num() * 64 :], 64)
    asc.data_copy(asc.GlobalTensor(y)[core * 64 :], row, 64)
