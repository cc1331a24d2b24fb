"""Finds the config that `@asc.autotune` has stored for a kernel that the command compiles."""

from collections.abc import Callable, Mapping
from typing import Any

from ascpy.driver.flags import FlagError
from ascpy.frontend.tuning_cache import Choice
from ascpy.language.traced import plain


def _facts(choice: Choice) -> dict[str, str]:
    return {**choice.arguments, "cores": choice.cores, "device": choice.device}


def _agrees(stored: str, wanted: str) -> bool:
    """An array is stored as its dtype, and then its shape if that is in the key."""
    dtype, _, shape = stored.partition("[")
    return wanted in (stored, dtype, shape.removesuffix("]").replace(", ", "x"))


def stored_config(
    kernel: Any, values: Mapping[str, Any], given: Mapping[str, str], note: Callable[[str], None]
) -> Mapping[str, Any]:
    """Empty if there is none. `values` are the arguments that the other flags give."""
    wanted = {}
    for name, value in values.items():
        role = kernel.parameters[name].role
        if role in ("address", "tensor") and plain(value) is not None:
            wanted[name] = str(getattr(value, "dtype", value))
        elif role in ("address", "tensor", "constant"):
            wanted[name] = repr(plain(value))

    def is_wanted(facts: Mapping[str, str]) -> bool:
        pairs = (*wanted.items(), *given.items())
        return all(_agrees(facts[name], text) for name, text in pairs if name in facts)

    found = [(_facts(choice), config) for choice, config in kernel.stored()]
    found = [(facts, config) for facts, config in found if is_wanted(facts)]
    if given and not found:
        raise FlagError(f"{kernel.name} has no stored choice for these flags; launch it once so")
    lines = [", ".join(map("=".join, facts.items())) + f": {config}" for facts, config in found]
    if any(config != found[0][1] for _, config in found):
        raise FlagError(
            f"{kernel.name} has several stored choices; pick one with --tuned NAME=VALUE, or give "
            "its config with -D:\n" + "\n".join(sorted(lines))
        )
    if found:
        note(f"note: {kernel.name} takes the config that was tuned for {lines[0]}")
    return found[0][1] if found else {}
