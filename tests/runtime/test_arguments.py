import ml_dtypes
import numpy as np
import pytest

from ascpy.runtime.arguments import array_dtype, buffer_of


@pytest.mark.parametrize("dtype", ["float16", "bool", "bfloat16", "float8_e4m3fn"])
def test_an_array_is_used_in_place(dtype):
    array = np.zeros((4, 3), getattr(ml_dtypes, dtype, dtype))[1:]
    buffer = buffer_of("x", array)
    assert (buffer.address, buffer.nbytes) == (array.ctypes.data, 9 * array.itemsize)
    assert (buffer.name, buffer.dtype, buffer.writable) == ("x", dtype, True)


@pytest.mark.parametrize("value", [1, np.float32(1), [1.0], b"1", None])
def test_other_values_have_no_dtype(value):
    assert array_dtype(value) is None


@pytest.mark.parametrize(
    ("value", "error", "text"),
    [
        ([1.0], TypeError, "not list"),
        (np.zeros(2, object), TypeError, "Python objects"),
        (np.zeros(4)[::2], ValueError, "strided"),
        (np.zeros((2, 3)).T, ValueError, "strided"),
        (np.zeros(2, np.dtype("f4").newbyteorder()), ValueError, "byte-swapped"),
    ],
)
def test_what_a_kernel_cannot_use_is_named(value, error, text):
    with pytest.raises(error, match=f"argument 'x'.*{text}"):
        buffer_of("x", value)


def test_torch_tensors():
    torch = pytest.importorskip("torch")
    tensor = torch.zeros(4, 3, dtype=torch.bfloat16)[1:]
    buffer = buffer_of("x", tensor)
    assert (buffer.address, buffer.nbytes, buffer.dtype) == (tensor.data_ptr(), 18, "bfloat16")
    with pytest.raises(ValueError, match="'x' is strided"):
        buffer_of("x", tensor.T)
    with pytest.raises(ValueError, match="'x' is on meta"):
        buffer_of("x", tensor.to("meta"))
