"""A launch marks the tensors that it writes as changed, and no others."""

import pytest

import ascpy as asc
from support.kernels import gm

torch = pytest.importorskip("torch")


@asc.jit
def put(target, value):
    if value > 0:
        target.set_value(0, value)


@asc.jit
def moved(x: asc.GlobalAddress, out: asc.GlobalAddress, n: int):
    put(gm(out), gm(x).get_value(0))
    assert n > 0, "n must be positive"


@pytest.fixture(params=["cpu", "npu"])
def tensors(request):
    if request.param == "npu":
        request.getfixturevalue("mock_npu")
    return [torch.ones(8).to(request.param) for _ in range(2)]


def changed_by(launch, tensors):
    before = [tensor._version for tensor in tensors]
    launch()
    return [tensor._version > version for tensor, version in zip(tensors, before, strict=True)]


def test_only_what_is_written_is_marked(tensors):
    for kernel in (moved, moved, moved.compile(*tensors, 1)):
        assert changed_by(lambda: kernel[1](*tensors, 1), tensors) == [False, True]


def test_hand_written_cpp_marks_what_it_writes(tensors, tmp_path):
    path = tmp_path / "move.cpp"
    path.write_text(
        '#include "kernel_operator.h"\n'
        "__global__ __vector__ void move(const __gm__ float* x, __gm__ float* y) {\n"
        "    y[0] = x[0] + 1;\n"
        "    AscendC::PipeBarrier<PIPE_ALL>();\n"
        "}\n"
    )
    assert changed_by(lambda: asc.load_cpp(path, "move")[1](*tensors), tensors) == [False, True]


def test_a_launch_that_faults_has_still_written():
    tensors = [torch.ones(8), torch.ones(8)]

    def launch():
        with pytest.raises(asc.KernelFault):
            moved[1](*tensors, 0)

    assert changed_by(launch, tensors) == [False, True]


def test_backward_refuses_a_saved_tensor_that_a_kernel_overwrote():
    hidden = torch.ones(8, requires_grad=True) * 2
    loss = (hidden * hidden).sum()
    moved[1](hidden, torch.ones(8), 1)
    loss.backward(retain_graph=True)
    moved[1](torch.ones(8), hidden.detach()[4:], 1)
    with pytest.raises(RuntimeError, match="modified by an inplace operation"):
        loss.backward()


def test_an_inference_tensor_may_be_written():
    with torch.inference_mode():
        out = torch.zeros(8)
        moved[1](torch.ones(8), out, 1)
    assert out[0] == 1
