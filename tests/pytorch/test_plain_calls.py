"""Launches and `ascpy.ops` functions, which are not torch operators, inside torch's tracers."""

import pytest

import ascpy as asc
from ascpy import ops
from support.kernels import gm

torch = pytest.importorskip("torch")


@asc.jit
def first_to_last(x: asc.GlobalAddress, n: int):
    gm(x).set_value(n - 1, gm(x).get_value(0))


def test_torch_compile_runs_them_between_its_graphs():
    def model(x):
        y = ops.repeat_interleave(ops.cast(x * 2, torch.float16), 2)
        first_to_last[1](y, y.numel())
        return y + 1

    compiled = torch.compile(model, backend="eager")
    assert compiled(torch.tensor([1.0, 2.0])).tolist() == [3, 3, 5, 3]
    assert compiled(torch.tensor([4.0, 0.0])).tolist() == [9, 9, 1, 9]


@pytest.mark.filterwarnings("ignore:.*data pointer")
@pytest.mark.parametrize(
    "call", [lambda x: first_to_last[1](x, 4), lambda x: ops.cast(x, torch.float16)]
)
def test_a_tensor_with_no_memory_is_refused(call):
    freed, shrunk = torch.ones(4), torch.ones(6)[2:]
    freed.untyped_storage().resize_(0)
    shrunk.untyped_storage().resize_(20)
    fake = torch._subclasses.FakeTensorMode().from_tensor(torch.ones(4))
    for function, x in [
        *((call, each) for each in (freed, shrunk, fake)),
        (torch.vmap(call), torch.ones(2, 4)),
    ]:
        with pytest.raises(ValueError, match=r"x'? has no memory of its own"):
            function(x)
