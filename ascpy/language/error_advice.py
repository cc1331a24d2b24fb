"""The way out of a Python error that is about one of ascpy's own names."""

import inspect
import re
from difflib import get_close_matches
from enum import EnumMeta
from types import ModuleType
from typing import Any

import ascpy
from ascpy.diagnostics import listing
from ascpy.language.params import untyped
from ascpy.language.traced import Traced

_NAMESPACES = {"ascpy": "asc", "ascpy.language.adv": "asc.adv", "ascpy.language.reg": "asc.reg"}
_CLASSES = ("GlobalTensor", "LocalTensor", "TQue", "TBuf", "TPipe")
_BAD_CALL = re.compile(r"(\w+)(?:\.__init__|\.(\w+))?\(\) (?:takes|missing|got) ")


def way_out(error: Exception, line: str) -> str | None:
    """`line` is the source line that raised `error`."""
    if isinstance(error, AttributeError) and error.name:
        return _other_names(error.obj, error.name)
    if str(error) == "'DataType' object is not callable":
        return "convert with asc.number(value, dtype), or value.cast(dtype)"
    call = _BAD_CALL.match(str(error)) if isinstance(error, TypeError) else None
    return _right_call(call[1], call[2], line) if call else None


def _names_of(owner: Any) -> list[str]:
    """Each public name, as a message would write it; none unless the owner is ascpy's."""
    if isinstance(owner, ModuleType) and owner.__name__ in _NAMESPACES:
        prefix = _NAMESPACES[owner.__name__]
        if prefix != "asc":
            return [f"{prefix}.{name}" for name in owner.__all__]
        return [f"asc.{name}" for name in dir(owner)] + _names_of(owner.adv)
    if isinstance(owner, EnumMeta):
        return list(owner.__members__)
    if isinstance(owner, Traced):
        hidden = {"ssa", "prepare_change", "bounded", *dir(Traced)}
        return [name for name in dir(owner) if name[0] != "_" and name not in hidden]
    return []


def _spelling(name: str) -> str:
    """What Ascend C's `EnQue` and Python's `enque` have in common."""
    return name.rpartition(".")[2].replace("_", "").lower()


def _other_names(owner: Any, wrong: str) -> str | None:
    names = _names_of(owner)
    spelt = {_spelling(name): name for name in reversed(names)}
    if _spelling(wrong) in spelt:
        return f"write {spelt[_spelling(wrong)]}"
    kinds = [kind for kind in _CLASSES if hasattr(getattr(ascpy, kind), wrong)]
    if kinds and isinstance(owner, Traced):
        return f"call it on a {listing(kinds)}"
    if close := get_close_matches(_spelling(wrong), spelt, cutoff=0.8):
        return f"did you mean {listing(spelt[name] for name in close)}?"
    if not names:
        return None
    is_module = isinstance(owner, ModuleType)
    return "look the name up in the API reference" if is_module else f"use {listing(names)}"


def _right_call(name: str, method: str | None, line: str) -> str | None:
    for module in (ascpy.reg, ascpy.adv, ascpy):
        prefix, found = _NAMESPACES[module.__name__], getattr(module, name, None)
        # The error gives a bare name, which a function of the user's or of NumPy's may have too.
        is_spelt_out = re.search(rf"\b{prefix.rpartition('.')[2]}(py)?\.{name}\(", line)
        if not (method or is_spelt_out):
            continue
        found = getattr(found, method, None) if method and inspect.isclass(found) else found
        if inspect.isfunction(found) or inspect.isclass(found):
            shown = untyped(inspect.signature(found))
            return f"call it as {method or f'{prefix}.{name}'}{shown}"
    return None
