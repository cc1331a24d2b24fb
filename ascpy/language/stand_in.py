"""What Python itself may ask of a run-time number: its class, its truth, its value and its text."""

import dis
from types import FrameType
from typing import TYPE_CHECKING, Any, NoReturn

from ascpy.dialects.asc.types import dtype_of
from ascpy.dialects.dtypes import INT_RANGES, NUMBERS
from ascpy.language.builder import refuse_for_good, tracing
from ascpy.language.location import is_asked_by_compiler, is_pythons, user_frame
from ascpy.language.origins import way_to_constant
from ascpy.language.run_time_text import Field, is_writing, refuse_spec, spelt
from ascpy.language.traced import Traced


def python_type(value: "StandIn") -> type:
    """What `type(value)` would be if the kernel ran as Python."""
    dtype = dtype_of(value.ssa)
    if dtype not in NUMBERS:
        return type(value)
    return bool if dtype == "bool" else int if dtype in INT_RANGES else float


def _step_of(frame: FrameType) -> str:
    """The name of the instruction that it is running."""
    code, at = frame.f_code.co_code, frame.f_lasti
    while dis.opname[code[at]] == "CACHE":
        at -= 2
    return dis.opname[code[at]]


def _way_to_value() -> str:
    if "SUBSCR" in _step_of(user_frame()):
        return "to choose by a run-time index, use asc.array or `a if i == 0 else b`"
    return (
        "compute with Python's operators, print with an f-string, give a list a constant length, "
        "and loop with `for i in range(n)` in a function with @asc.jit"
    )


def _is_in_comprehension(frame: FrameType) -> bool:
    """From Python 3.12 on, one has no frame, but starts with a step that spans its text."""
    spans: dict[int, Any] = {s.offset: s for s in dis.get_instructions(frame.f_code)}
    now = spans[max(offset for offset in spans if offset <= frame.f_lasti)].positions
    starts = [s.positions for s in spans.values() if s.opname == "LOAD_FAST_AND_CLEAR"]
    return frame.f_code.co_name.endswith(("comp>", "expr>")) or any(
        (at.lineno, at.col_offset)
        <= (now.lineno, now.col_offset)
        < (at.end_lineno, at.end_col_offset)
        for at in starts
        if None not in (*at, *now)
    )


def _way_to_branch() -> str:
    frame = user_frame()
    code, step = frame.f_code, _step_of(frame)
    is_own_test = "JUMP" in step or step in ("UNARY_NOT", "TO_BOOL", "COMPARE_OP")
    is_plain = "_ascpy_hooks" not in code.co_freevars and not is_pythons(frame)
    if is_own_test and is_plain and not _is_in_comprehension(frame):
        function = code.co_name if code.co_name.isidentifier() else "a `def` in the lambda's place"
        return f"decorate {function} with @asc.jit, which lets it branch at run time"
    return (
        "a comprehension's `if`, `match`, sorted(), index() and the like choose at compile time; "
        "write the test in an `if` statement or a conditional expression"
    )


class StandIn(Traced):
    """Answers as the number would, or refuses."""

    @property  # type: ignore[misc]
    def __class__(self) -> type:
        """`isinstance`, `numbers`, `singledispatch` and `match` all ask this, in any code."""
        return type(self) if is_asked_by_compiler() or not tracing() else python_type(self)

    if not TYPE_CHECKING:

        def __getattr__(self, name: str) -> Any:
            # `hasattr` must not deny what the number has.
            if name[0] != "_" and name != "ssa" and not is_asked_by_compiler():
                kind = python_type(self)
                if kind is not type(self) and hasattr(kind, name) and tracing():
                    refuse_for_good(
                        f"a run-time {kind.__name__} has no `{name}`",
                        "compute it with Python's operators" + way_to_constant(self.ssa),
                    )
            message = f"{type(self).__name__!r} object has no attribute {name!r}"
            raise AttributeError(message, name=name, obj=self)

    def __bool__(self) -> NoReturn:
        self._refuse("Python needs the truth of a value", _way_to_branch())

    def __index__(self) -> NoReturn:
        self._refuse("Python needs the value of a number", _way_to_value())

    def __hash__(self) -> NoReturn:
        self._refuse(
            "a dict or a set needs the value of a number",
            "test it with == or `in`, or look it up in an asc.array",
        )

    def __float__(self) -> NoReturn:
        self._refuse(
            "Python needs the value of a number",
            "compute with Python's operators, or with asc.sqrt, asc.exp and so on in a tensor",
        )

    def _refuse(self, need: str, fix: str) -> NoReturn:
        refuse_for_good(f"{need} that is known only at run time", fix + way_to_constant(self.ssa))

    def __format__(self, spec: str) -> str:
        if spec not in (("", "f") if python_type(self) is float else ("", "d", "f", "x")):
            refuse_spec(spec)
        return spelt([Field(self, spec)])

    def __str__(self) -> str:
        return format(self)

    def __repr__(self) -> str:
        is_described = not tracing() or (not is_writing() and is_asked_by_compiler())
        return super().__repr__() if is_described else format(self)
