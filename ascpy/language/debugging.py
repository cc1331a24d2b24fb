"""Dumps, time stamps, traps, and C++ that the kernel's author wrote."""

from collections.abc import Sequence
from typing import Any

from ascpy.language.location import refusal
from ascpy.language.run_time_text import Text
from ascpy.language.scalar import Integer, convert
from ascpy.language.shapes import ShapeInfo
from ascpy.language.tensors import GlobalTensor, LocalTensor
from ascpy.language.traced import call, plain


def dump_tensor(
    tensor: LocalTensor | GlobalTensor,
    desc: Integer,
    dump_size: Integer,
    shape_info: ShapeInfo | None = None,
) -> None:
    """Prints the first `dump_size` elements under the label `desc`, in a shape if one is given.

    It needs no synchronisation. On the CPU, an element that nothing has written shows as `?`. A
    dump of UB starts on a 32-byte block. By default the device skips one of more than 30 KiB.
    """
    call("dump_tensor", tensor, desc, dump_size, *([] if shape_info is None else [shape_info]))


def dump_acc_chk_point(
    tensor: LocalTensor | GlobalTensor, index: Integer, count_off: Integer, dump_size: Integer
) -> None:
    """`dump_tensor` from element `count_off` on, under the label `index`.

    The device prints nothing if `count_off` is past the size given to `set_global_buffer`.
    """
    call("dump_acc_chk_point", tensor, index, count_off, dump_size)


def print_time_stamp(desc_id: Integer) -> None:
    """Prints `get_system_cycle()` under a label. The vendor keeps the labels up to 0xFFFF."""
    call("print_time_stamp", desc_id)


def metrics_prof_start() -> None:
    """Starts the stretch that the vendor's msOpProf measures. `asc.profile` ignores it."""
    call("metrics_prof_start")


def metrics_prof_stop() -> None:
    """Ends the stretch that `metrics_prof_start` began."""
    call("metrics_prof_stop")


def trap() -> None:
    """Stops the launch with an error; on the CPU, a `KernelFault` at this line."""
    call("trap")


def inline(code: str, args: Sequence[Any] | None = None, before_function: bool = False) -> None:
    """Puts C++ into the kernel as it is, with `$0`, `$1` and so on standing for `args`.

    Numbers are passed by value; to get one back, pass an `asc.array`. With `before_function`, the
    code goes above the file's functions, once however often it is given.
    """
    code = plain(code)
    if not isinstance(code, str | Text):
        raise refusal("asc.inline takes C++ as a string first", 'write asc.inline("f($0);", [x])')
    if isinstance(code, Text) or "\0" in code:
        raise refusal(
            "the code of asc.inline must be text that is known at compile time",
            'pass a run-time value as an argument: asc.inline("f($0);", [x])',
        )
    if not isinstance(args, list | tuple | None):
        raise refusal("args of asc.inline must be a list or a tuple", "write [x] for one argument")
    if before_function and args:
        raise refusal(
            "code before the function cannot see the kernel's values",
            "define a function there, and call it from a second asc.inline",
        )
    # Device code computes in float, so a Python float does not become a double.
    given = [convert(v, "float32") if type(v) is float else v for v in map(plain, args or ())]
    call("inline_before_function" if before_function else "inline", code, *given)
