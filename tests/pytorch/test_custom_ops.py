import io

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

torch = pytest.importorskip("torch")

from torch._subclasses import FakeTensorMode  # noqa: E402
from torch.autograd import forward_ad  # noqa: E402
from torch.fx.experimental.symbolic_shapes import ShapeEnv  # noqa: E402

import ascpy.pytorch  # noqa: E402, F401
from ascpy.operator.caller import Caller  # noqa: E402
from ascpy.operator.host_library import HostLibrary  # noqa: E402

OPS = torch.ops.ascpy
BF16 = torch.bfloat16


def numbers(*shape, dtype=BF16):
    """Small integers, so that sums and products are exact in any order."""
    values = torch.randint(-3, 4, shape, generator=torch.Generator().manual_seed(sum(shape)))
    return values.to(dtype).requires_grad_(dtype.is_floating_point)


def counts(*values):
    return torch.tensor(values)


X, REPEAT = numbers(2, 3, 4), torch.repeat_interleave
# Each call, and the same in torch's own operations.
CALLS = {
    "scale": (OPS.scale.default, (X, numbers(3)), lambda x, s: x * s[:, None]),
    "scale and bias": (
        OPS.scale.default,
        (X.detach().mT.requires_grad_(), numbers(4, 3), numbers(4, 3), -2, -1),
        lambda x, s, b, *_: x * s + b,
    ),
    "scale by one": (
        OPS.scale.default,
        (X, numbers(1, 1), None, 2, 0),
        lambda x, s, *_: x * s,
    ),
    "scale, bias alone learnt": (
        OPS.scale.default,
        (X.detach(), numbers(2, 3).detach(), numbers(2, 3), 0, 1, False),
        lambda x, s, b, *_: x * s[..., None] + b[..., None],
    ),
    "tile": (OPS.tile_with_axis.default, (X, -2, 3), lambda x, *_: x.repeat(1, 3, 1)),
    "tile a scalar": (OPS.tile_with_axis.default, (numbers(), 1, 3), lambda x, *_: x.repeat(3)),
    "cast": (OPS.cast.default, (X, torch.float32), torch.Tensor.to),
    "cast by name": (OPS.cast.named, (X, "float32"), lambda x, _: x.float()),
    "cast to complex": (OPS.cast.default, (X, torch.complex64), lambda x, t: x.float().to(t)),
    "cast to int": (OPS.cast.default, (X, torch.int32), torch.Tensor.to),
    "int": (OPS.repeat_interleave.self_int, (X, 2, -2), REPEAT),
    "int, flat": (OPS.repeat_interleave.self_int, (X, 3), REPEAT),
    "no copies": (OPS.repeat_interleave.self_int, (X, 0, 1), REPEAT),
    "counts": (OPS.repeat_interleave.self_Tensor, (X, counts(2, 0, 3), 1), REPEAT),
    "one count, flat": (OPS.repeat_interleave.self_Tensor, (X, torch.tensor(2)), REPEAT),
    "counts and size": (
        OPS.repeat_interleave.self_Tensor,
        (X, counts(1, 4), 0, 5),
        lambda *args: REPEAT(*args[:3]),
    ),
    "indices": (OPS.repeat_interleave.Tensor, (counts(2, 0, 3),), REPEAT),
}


def assert_same(ours, theirs):
    torch.testing.assert_close(ours, theirs, rtol=0, atol=0)


@pytest.mark.parametrize("device", ["cpu", pytest.param("npu", marks=pytest.mark.npu)])
@pytest.mark.parametrize("name", CALLS)
def test_values_and_gradients_are_torchs(name, device):
    op, args, reference = CALLS[name]
    ours = op.overloadpacket(*(a.to(device) if isinstance(a, torch.Tensor) else a for a in args))
    assert ours.device.type == device
    ours, theirs = ours.cpu(), reference(*args)
    assert_same(ours, theirs)
    assert ours.requires_grad == theirs.requires_grad
    if ours.requires_grad:
        learnt = [each for each in args if getattr(each, "requires_grad", False)]
        grad = numbers(*ours.shape).detach().float().to(ours.dtype)
        # A layer may go on in place.
        results = ours.mul_(2), theirs * 2
        assert_same(*(torch.autograd.grad(y, learnt, grad) for y in results))


@pytest.mark.parametrize("name", CALLS)
def test_opcheck(name):
    op, args, _ = CALLS[name]
    assert set(torch.library.opcheck(op, args).values()) == {"SUCCESS"}


def test_second_derivatives():
    x, s = numbers(2, 3), numbers(3)

    def second(y):
        (first,) = torch.autograd.grad((y * y).sum(), x, create_graph=True)
        return torch.autograd.grad(first.sum(), (x, s))

    assert_same(second(OPS.scale(x, s)), second(x * s))


def test_other_ways_to_differentiate_are_refused():
    x = X.detach()
    with forward_ad.dual_level(), pytest.raises(NotImplementedError, match="forward-mode"):
        OPS.tile_with_axis(forward_ad.make_dual(x, x))
    with pytest.raises(NotImplementedError, match="forward-mode"):
        torch.func.jvp(OPS.tile_with_axis, (x,), (x,))
    with pytest.raises(NotImplementedError, match="use backward"):
        torch.func.grad(lambda x: OPS.tile_with_axis(x).sum())(x)


def test_every_device_reaches_the_operator():
    """torch_npu's tensors have the key PrivateUse1."""
    for op in {op for op, _, _ in CALLS.values()}:
        table = dict(
            line.split(": ", 1) for line in torch._C._dispatch_dump_table(op.name()).splitlines()
        )
        assert table["PrivateUse1"] == table["CPU"]
        assert table["AutogradPrivateUse1"] == table["AutogradCPU"]


class Model(torch.nn.Module):
    def __init__(self, ops=OPS):
        super().__init__()
        self.ops, self.weights = ops, torch.nn.Parameter(numbers(3))

    def forward(self, x, repeats):
        y = self.ops.repeat_interleave(x, repeats, 0)
        y = self.ops.scale(y, self.weights)
        y = self.ops.tile_with_axis(y, 0, x.shape[0])
        y = self.ops.repeat_interleave(y, 2, 0)
        return self.ops.cast(y, torch.float32), self.ops.repeat_interleave(repeats)


class Torchs:
    repeat_interleave, scale, cast = staticmethod(REPEAT), torch.mul, staticmethod(torch.Tensor.to)

    def tile_with_axis(self, x, axis, tiles):
        return torch.cat([x] * tiles, axis)


BATCHES = [
    (numbers(4, 3), counts(1, 0, 2, 1)),
    (numbers(2, 3), counts(3, 2)),
    (numbers(5, 3), counts(0, 0, 0, 0, 0)),
]


def test_one_compiled_graph_serves_every_size():
    graphs = []

    def backend(graph, inputs):
        graphs.append(graph)
        return torch._dynamo.lookup_backend("aot_eager")(graph, inputs)

    model, reference = Model(), Model(Torchs())
    compiled = torch.compile(model, backend=backend, fullgraph=True, dynamic=True)
    for x, repeats in BATCHES:
        ours, theirs = compiled(x, repeats), reference(x, repeats)
        assert_same(ours, theirs)
        assert_same(
            torch.autograd.grad(ours[0].sum(), (x, model.weights)),
            torch.autograd.grad(theirs[0].sum(), (x, reference.weights)),
        )
    assert len(graphs) == 1
    with pytest.raises(ValueError, match="cannot be negative"):
        compiled(numbers(2, 3), counts(3, -1))


def test_an_exported_program_is_saved_and_loaded():
    rows, file = {0: torch.export.Dim("rows")}, io.BytesIO()
    torch.export.save(torch.export.export(Model(), BATCHES[0], dynamic_shapes=(rows, rows)), file)
    loaded = torch.export.load(file).module()
    for batch in BATCHES:
        assert_same(loaded(*batch), Model(Torchs())(*batch))


def test_a_size_from_data_is_checked_when_it_is_known():
    @torch.compile(backend="eager", fullgraph=True)
    def weighted(x, repeats, weights):
        return OPS.scale(OPS.repeat_interleave(x, repeats, 1), weights)

    x, weights = numbers(2, 2), numbers(3)
    assert_same(weighted(x, counts(1, 2), weights), x[:, [0, 1, 1]] * weights)
    with pytest.raises(ValueError, match=r"needs \[4\]"):
        weighted(x, counts(2, 2), weights)


def test_a_meta_tensor_needs_the_output_size():
    repeats = counts(1, 2).to("meta")
    assert OPS.repeat_interleave(repeats, output_size=3).shape == (3,)
    with pytest.raises(ValueError, match="give output_size"):
        OPS.repeat_interleave(repeats)
    with pytest.raises(ValueError, match="negative"):
        OPS.repeat_interleave(repeats, output_size=-1)


def test_one_meta_input_makes_the_output_meta():
    assert OPS.scale(X, numbers(3).to("meta")).is_meta


def test_inference_needs_no_cpp_compiler(monkeypatch):
    monkeypatch.delattr(Caller, "prepare")
    monkeypatch.delattr(HostLibrary, "plan")
    for op, args, reference in CALLS.values():
        with FakeTensorMode(shape_env=ShapeEnv()) as mode:
            fake = op(*(mode.from_tensor(a) if isinstance(a, torch.Tensor) else a for a in args))
        assert fake.dtype == reference(*args).dtype


def tensors(*dtypes):
    shapes = st.lists(st.sampled_from([2, 3, 1, 0]), max_size=3) | st.just([1] * 9)
    return st.builds(lambda s, t: torch.ones(s, dtype=t), shapes, st.sampled_from(dtypes))


FLOATS, AXES = tensors(*[BF16] * 6, torch.float64), st.integers(-4, 3)
CASTABLE = [BF16, torch.int32, torch.uint8, torch.float64, torch.complex128]
ARGUMENTS = {
    "scale": st.tuples(FLOATS, FLOATS, st.none() | FLOATS, AXES, st.integers(-2, 3), st.booleans()),
    "tile_with_axis": st.tuples(FLOATS, AXES, st.sampled_from([2, 1, 0, -1, 2**58 + 1, 2**62])),
    "cast": st.tuples(
        tensors(*CASTABLE),
        st.sampled_from([*CASTABLE, torch.int4, "int4", "hifloat8", "float16", "float17"]),
        st.sampled_from([None, None, "hifloat8", "uint1"]),
    ),
    "repeat_interleave": st.one_of(
        st.tuples(tensors(torch.int64, torch.int32, BF16)),
        st.tuples(FLOATS, tensors(torch.int64, torch.int32, BF16), st.none() | AXES),
        st.tuples(
            FLOATS,
            st.sampled_from([2, 0, -1, 2**62]),
            st.none() | AXES,
            st.sampled_from([None, 0, 4, 6]),
        ),
    ),
}


def verdict(op, args):
    try:
        result = op(*args)
    except (TypeError, ValueError) as refusal:
        return type(refusal), str(refusal)
    return result.dtype, list(result.shape)


@pytest.mark.parametrize("name", ARGUMENTS)
def test_inference_agrees_with_the_host_code(name, monkeypatch):
    def planned(caller, call):
        """The compiled host code has decided; building each dtype's kernel would take minutes."""
        dtype = getattr(
            torch, call.plan.dtypes[0].replace("hifloat8", "uint8").replace("int4", "uint8")
        )
        return torch.empty(call.plan.shapes[0], dtype=dtype, device="meta")

    monkeypatch.setattr(Caller, "run", planned)
    op, kinds = getattr(OPS, name), set()

    @settings(max_examples=100)
    @given(ARGUMENTS[name], st.booleans())
    def agrees(args, static):
        real = verdict(op, args)
        with FakeTensorMode(shape_env=ShapeEnv(), static_shapes=static) as mode:
            fakes = [mode.from_tensor(a) if isinstance(a, torch.Tensor) else a for a in args]
            kind, found = verdict(op, fakes)
        if isinstance(found, list) and isinstance(real[1], list):
            hints = [n if isinstance(n, int) else n.node.hint for n in found]
            found = [n if hint is None else hint for hint, n in zip(hints, real[1], strict=True)]
        assert (kind, found) == real
        kinds.add(kind if isinstance(kind, type) else None)

    agrees()
    assert kinds == {None, TypeError, ValueError}
