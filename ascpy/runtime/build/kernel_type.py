"""Which cores a kernel's source asks for."""

import re

from ascpy.dialects.target import KernelType
from ascpy.runtime.build.cache import scratch_folder
from ascpy.runtime.build.library import Sources
from ascpy.runtime.build.model_build import INCLUDE_FLAGS
from ascpy.runtime.build.toolchain import Compiler
from ascpy.runtime.faults import BuildError

_TASK_TYPES = {
    "KERNEL_TYPE_AIV_ONLY": KernelType.VECTOR,
    "KERNEL_TYPE_AIC_ONLY": KernelType.CUBE,
    "KERNEL_TYPE_MIX_AIV_1_0": KernelType.MIX_0_1,
    "KERNEL_TYPE_MIX_AIC_1_0": KernelType.MIX_1_0,
    "KERNEL_TYPE_MIX_AIC_1_1": KernelType.MIX_1_1,
    "KERNEL_TYPE_MIX_AIC_1_2": KernelType.MIX_1_2,
}
_TEXT = re.compile(r"""//[^\n]*|"(?:\\.|[^"\\\n])*"|'(?:\\.|[^'\\\n])'""")
_QUALIFIER = r"\b(__vector__|__cube__|__mix__\s*\([^()]*\))"
_DEFAULT = re.compile(r"\bKERNEL_TASK_TYPE_DEFAULT\s*\(\s*(?:\w*::)*(\w+)")
_KEYED = re.compile(r"\bKERNEL_TASK_TYPE\s*\(([^,;]*),([^,;]*),\s*(?:\w*::)*(\w+)")
# By what REGIST_MATMUL_OBJ expands to.
_OF_MATMULS = {"ascpy_client(": KernelType.MIX_1_2, "LeaveMatmulToCube()": KernelType.CUBE}


def kernel_type(compiler: Compiler, sources: Sources, entry: str) -> KernelType:
    """By the entry's qualifier, or else by KERNEL_TASK_TYPE, or else by whether it has a Matmul."""
    code = _TEXT.sub("", preprocessed(compiler, sources))
    function = entry.partition("<")[0].rpartition(":")[2]
    if found := re.search(rf"{_QUALIFIER}[^;{{}}]*?\b{function}\s*\(", code):
        qualifier = "".join(found[1].split()).replace(",", ", ")
        if qualifier not in set(KernelType):
            raise BuildError(f"error: the Ascend 950 has no kernel of type {qualifier}")
        return KernelType(qualifier)
    default = _DEFAULT.search(code)
    inferred = next((kind for call, kind in _OF_MATMULS.items() if call in code), KernelType.VECTOR)
    declared = _task_type(default[1]) if default else inferred
    for given, key, name in _KEYED.findall(code):
        if _task_type(name).members != declared.members and _key(given) == _key(key):
            return _task_type(name)
    return declared


def preprocessed(compiler: Compiler, sources: Sources) -> str:
    """Generated code includes nothing of its user's, and hides no type behind a macro."""
    if not sources.include_dirs:
        return "\n".join([sources.text, *sources.headers.values()])
    flags = ["-std=c++17", "-w", "-E", "-P", "-DASCPY_KEEP_KERNEL_TYPES", *INCLUDE_FLAGS]
    flags += [f"-I{folder}" for folder in sources.include_dirs]
    with scratch_folder("cpu") as folder:
        sources.write(folder, "main.cpp")
        text = compiler.run([*flags, "-include", "kernel_operator.h", "main.cpp"], folder)
    return text.decode(errors="replace")


def _task_type(name: str) -> KernelType:
    if name not in _TASK_TYPES:
        raise BuildError(f"error: {name} is not one of {', '.join(_TASK_TYPES)}")
    return _TASK_TYPES[name]


def _key(text: str) -> int:
    literal = text.strip("() \n").replace("TILING_KEY_VAR", "0").rstrip("uUlL")
    try:
        return int(literal, 0)
    except ValueError:
        raise BuildError(f"error: write the tiling key {text.strip()} as a number") from None
