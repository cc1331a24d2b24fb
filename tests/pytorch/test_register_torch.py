"""Any operator as a torch custom op."""

import runpy
from pathlib import Path
from types import SimpleNamespace

import pytest

import ascpy as asc
from support.operators import declare, with_everything

torch = pytest.importorskip("torch")

EXAMPLE = Path(__file__).parents[2] / "examples" / "operators" / "rms_norm.py"
example = SimpleNamespace(**runpy.run_path(str(EXAMPLE)))


@pytest.fixture(scope="module")
def rms_norm():
    example.rms_norm.register_torch("mylib", backward=example.rms_norm_backward)
    return torch.ops.mylib.rms_norm


def operands(*shape, requires_grad=False):
    torch.manual_seed(0)
    return [torch.randn(each, requires_grad=requires_grad) for each in (shape, shape[-1:])]


def expected(x, weight):
    return torch.nn.functional.rms_norm(x, weight.shape, weight, 1e-6)


@pytest.mark.parametrize("requires_grad", [False, True])
def test_opcheck(rms_norm, requires_grad):
    results = torch.library.opcheck(rms_norm, operands(2, 3, 70, requires_grad=requires_grad))
    assert set(results.values()) == {"SUCCESS"}


def test_gradients_are_those_of_torch(rms_norm):
    given, grad = operands(4, 5, 100, requires_grad=True), torch.randn(4, 5, 100)
    found, wanted = (torch.autograd.grad(f(*given), given, grad) for f in (rms_norm, expected))
    torch.testing.assert_close(found, wanted, rtol=1e-4, atol=1e-5)


def test_one_graph_serves_every_size(rms_norm):
    graphs = []

    def backend(graph, inputs):
        graphs.append(graph)
        return graph.forward

    compiled = torch.compile(
        lambda x, weight: rms_norm(x, weight) + 1, fullgraph=True, dynamic=True, backend=backend
    )
    for shape in ((3, 70), (5, 9), (200, 100)):
        given = operands(*shape)
        torch.testing.assert_close(compiled(*given), expected(*given) + 1)
    assert len(graphs) == 1


def test_export_with_a_dynamic_batch(rms_norm):
    class Norm(torch.nn.Module):
        def forward(self, x, weight):
            return rms_norm(x, weight, 1e-6)

    shapes = {"x": {0: torch.export.Dim("batch")}, "weight": None}
    program = torch.export.export(Norm(), tuple(operands(3, 70)), dynamic_shapes=shapes)
    given = operands(11, 70)
    torch.testing.assert_close(program.module()(*given), expected(*given))


@pytest.mark.parametrize("device", ["cpu", "meta"])
def test_a_bad_call_has_the_authors_message(rms_norm, device):
    x, weight = (each.to(device) for each in operands(2, 3))
    with pytest.raises(ValueError, match="weight must be as long as a row"):
        rms_norm(x, weight[1:])
    with pytest.raises(TypeError, match="float64"):
        rms_norm(x.double(), weight.double())


def test_a_gradient_of_ones_own():
    @asc.op(dtypes=[asc.float32])
    def square(x: asc.Tensor):
        return x * x

    made = square.register_torch("mylib")
    made.register_autograd(
        lambda ctx, grad: 2 * ctx.saved_tensors[0] * grad,
        setup_context=lambda ctx, inputs, output: ctx.save_for_backward(*inputs),
    )
    x = torch.randn(2, 3, requires_grad=True)
    torch.ops.mylib.square(x).sum().backward()
    assert torch.equal(x.grad, 2 * x)


def test_in_place_and_optional_arguments():
    @asc.op(dtypes=[asc.float32])
    def step(total: asc.Tensor, x: asc.Tensor | None = None, rate: float = 0.5):
        old = asc.empty(total.shape, total.dtype)
        flat = total.reshape(-1)
        for i in asc.tiles(total.size):
            old.reshape(-1)[i] = flat[i]
            flat[i] = flat[i] + rate * (1 if x is None else x.reshape(-1)[i])
        return old

    step.register_torch("mylib")
    assert "Tensor(total!) total" in str(torch.ops.mylib.step.default._schema)
    total, x = torch.zeros(2, 3), torch.ones(2, 3)
    torch.library.opcheck(torch.ops.mylib.step, (total.clone(), x, 2.0))
    compiled = torch.compile(torch.ops.mylib.step, fullgraph=True, backend="aot_eager")
    assert (compiled(total).sum(), compiled(total, x, 2.0).sum(), total.sum()) == (0, 3, 15)


def test_a_declared_operator():
    with_everything().register_torch("mylib")
    x = torch.arange(5.0)
    torch.library.opcheck(torch.ops.mylib.affine, (x, None, 3.0, True))
    y, count = torch.ops.mylib.affine(x, None, 3.0, True)
    assert (y.tolist(), count.tolist()) == ((-3 * x).tolist(), [5])


def test_a_wrong_backward_or_namespace_is_refused():
    with pytest.raises(TypeError, match="must take a gradient"):
        declare().register_torch("mylib", backward=declare("Other"))
    with pytest.raises(ValueError, match="cannot be a namespace"):
        declare().register_torch("my lib")
