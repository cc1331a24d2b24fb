"""Every C++ identifier and string literal that comes from a user's text is made here."""

import re
from collections.abc import Container, Iterable
from functools import cache, lru_cache
from pathlib import Path

_KEYWORDS = """
alignas alignof and and_eq asm auto bitand bitor bool break case catch char class compl concept
const consteval constexpr constinit const_cast continue co_await co_return co_yield decltype default
delete do double dynamic_cast else enum explicit export extern false float for friend goto if inline
int long mutable namespace new noexcept not not_eq nullptr operator or or_eq private protected
public register reinterpret_cast requires restrict return short signed sizeof static static_assert
static_cast struct switch template this thread_local throw true try typedef typeid typename typeof
union unsigned using virtual void volatile while xor xor_eq
"""
# Macros, the compiler's built-in variables, and what emitted code itself names.
_TAKEN = """
assert ascendc_assert assert_perror likely unlikely offsetof errno linux unix stdin stdout stderr
alloca math_errhandling block_idx block_num g_tilingKey half complex32 complex64 asc_vf_call AscendC
std py detail ascpy ascpy_check FORMAT_C1HWNCoC0 GetSysWorkSpacePtr
"""
_RESERVED = frozenset((_KEYWORDS + _TAKEN).split())
_GLOBAL_PREFIXES = ("asc_", "g_", "get_", "set_", "mem_copy_", "ringbuf_", "debug_bus_", "pthread_")


@cache
def _global_names() -> frozenset[str]:
    text = Path(__file__).with_name("global_names.txt").read_text()
    return frozenset(re.sub("#.*", "", text).split())


@lru_cache(maxsize=4096)
def identifier(name: str, is_global: bool = False) -> str:
    """The nearest valid name that collides with nothing in C++ or Ascend C."""
    plain = re.sub(r"[^0-9A-Za-z_]", lambda match: f"u{ord(match[0]):04x}", name.replace(".", "_"))
    # Names with a leading or a double underscore belong to the compiler.
    plain = re.sub("_+", "_", plain).lstrip("_") or "unused"
    if plain[0].isdigit():
        plain = f"n{plain}"
    may_be_macro = plain.isupper() and len(plain) > 1
    is_taken = plain in _RESERVED or may_be_macro or bool(re.search(r"\w{3}_t$", plain))
    if is_global:
        is_taken = is_taken or plain in _global_names() or plain.startswith(_GLOBAL_PREFIXES)
    return plain.rstrip("_") + "_" if is_taken else plain


def string_literal(text: str) -> str:
    named = {"\\": "\\\\", '"': '\\"', "\n": "\\n", "\t": "\\t"}
    # Three octal digits cannot run into the next character, as a hexadecimal escape can.
    escaped = "".join(
        named.get(chr(byte)) or (chr(byte) if 32 <= byte < 127 else f"\\{byte:03o}")
        for byte in text.encode(errors="surrogateescape")
    )
    return '"' + escaped.replace("??", "?\\?") + '"'


class Scope:
    """Hands out names that hide nothing in an enclosing scope."""

    def __init__(self, parent: "Scope | None" = None, taken: Iterable[str] = ()) -> None:
        self.parent, self.taken = parent, set(taken)
        self.last_suffix: dict[str, int] = {}

    def _has(self, name: str) -> bool:
        return name in self.taken or (self.parent is not None and self.parent._has(name))

    def claim(self, wanted: str, is_global: bool = False, avoid: Container[object] = ()) -> str:
        name = base = identifier(wanted, is_global)
        while self._has(name) or name in avoid:
            self.last_suffix[base] = self.last_suffix.get(base, 1) + 1
            name = identifier(f"{base}_{self.last_suffix[base]}")
        self.taken.add(name)
        return name
