"""What the high-level calls share: optional counts and optional temporary space."""

from typing import Any

from ascpy.language.location import refusal
from ascpy.language.named_dtypes import uint8
from ascpy.language.tensors import LocalTensor
from ascpy.language.traced import record_call, refuse_in_vector_function


def count_or_size(count: Any, source: Any) -> Any:
    if count is not None:
        return count
    # Whatever else was passed as the source is refused when the form is chosen.
    return source.get_size() if isinstance(source, LocalTensor) else 0


def require_local(call: str, name: str, tensor: object, fix: str) -> None:
    refuse_in_vector_function(f"asc.adv.{call}")
    if not isinstance(tensor, LocalTensor):
        raise refusal(f"{name} of asc.adv.{call} must be a LocalTensor, not {tensor!r}", fix)


def record(name: str, *args: Any, temp_buffer: LocalTensor | None, **options: Any) -> None:
    if temp_buffer is not None:
        require_local(name, "temp_buffer", temp_buffer, "pass a tensor of uint8, or leave it out")
        is_bytes = temp_buffer.dtype == uint8
        options["temp_buffer"] = temp_buffer if is_bytes else temp_buffer.reinterpret_cast(uint8)
    record_call(f"adv_{name}", args, options)
