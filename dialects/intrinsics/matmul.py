"""The vendor's Matmul API, in which one object runs a whole product on the cube core."""

from typing import Any, NamedTuple, Self

from ascpy.dialects.asc import types
from ascpy.dialects.intrinsics.memory import PIPE
from ascpy.dialects.intrinsics.schema import (
    REQUIRED,
    Form,
    Intrinsic,
    Param,
    gm,
    integer,
    local,
    method,
    same,
)
from ascpy.dialects.intrinsics.traits import Matmul, OnMatmul
from ascpy.dialects.target import Pipe


class MatmulKind(NamedTuple):
    """The parameters of a Matmul's type. A, B and the bias are in GM, and every format is ND."""

    a: str
    b: str
    c: str
    bias: str
    transposes_a: int
    transposes_b: int
    is_c_in_ub: int
    is_batched: int
    loads_many_steps: int

    @classmethod
    def of(cls, kind: Any) -> Self:
        return cls(*kind.data[1:])

    @property
    def type(self) -> types.ObjectType:
        return types.ObjectType.of("Matmul", *[n if type(n) is str else int(n) for n in self])


_TILING_FIELDS = """usedCoreNum M N Ka Kb singleCoreM singleCoreN singleCoreK baseM baseN baseK
    depthA1 depthB1 stepM stepN isBias transLength iterateOrder shareMode
    shareL1Size shareL0CSize shareUbSize batchM batchN singleBatchM singleBatchN
    stepKa stepKb depthAL1CacheUB depthBL1CacheUB dbL0A dbL0B dbL0C ALayoutInfoB
    ALayoutInfoS ALayoutInfoN ALayoutInfoG ALayoutInfoD BLayoutInfoB BLayoutInfoS
    BLayoutInfoN BLayoutInfoG BLayoutInfoD CLayoutInfoB CLayoutInfoS1 CLayoutInfoN
    CLayoutInfoG CLayoutInfoS2 BatchNum mxTypePara"""
_INT32 = types.ScalarType.of("int32")
CUBE_TILING = types.StructType.of(
    "TCubeTiling", 8, *[part for name in _TILING_FIELDS.split() for part in (name, _INT32)]
)

_REQUEST = OnMatmul(Matmul.IS_REQUEST)
_OBJECT = Param("matmul", "object", "Matmul", access="rw")
_ATOMIC = integer("en_atomic", "uint8", 0, 3, default=0)


def _switch(name: str, default: Any = False) -> Param:
    return Param(name, "int", "bool", default, allowed=(0, 1))


def _length(name: str, low: int = 1, default: Any = REQUIRED) -> Param:
    return integer(name, "int32", low, default=default)


def _form(cpp: str, *params: Param, **more: Any) -> Form:
    return Form(f"{{matmul}}.{cpp}", _OBJECT, *params, **more)


def _method(name: str, does: Matmul, *forms: Form) -> Intrinsic:
    return method(f"matmul_{name}", f"Matmul.{name}", *forms).having(OnMatmul(does))


def _setter(name: str, cpp: str, *params: Param, **more: Any) -> Intrinsic:
    return _method(name, Matmul.SETS, _form(cpp, *params, **more))


REGISTER_MATMUL = Intrinsic(
    "register_matmul",
    "asc.adv.register_matmul",
    [
        Form(
            "REGIST_MATMUL_OBJ",
            *(PIPE, Param("workspace", "gm_ptr", access="rw"), _OBJECT),
            arguments=["&{pipe}", "{workspace}", "{matmul}"],
            dtypes=same("workspace", "uint8"),
        )
    ],
).having(OnMatmul(Matmul.REGISTERS))
MATMUL_INIT = _setter(
    "init", "Init", Param("tiling", "struct", "TCubeTiling"), arguments=["&{tiling}"]
)
_RESULT = _ATOMIC, _switch("en_sequential_write")

ROWS = [
    REGISTER_MATMUL,
    MATMUL_INIT,
    _setter("set_tensor_a", "SetTensorA", gm("tensor", "r"), _switch("transpose")),
    _setter("set_tensor_b", "SetTensorB", gm("tensor", "r"), _switch("transpose")),
    _setter("set_bias", "SetBias", gm("tensor", "r")),
    _setter("disable_bias", "DisableBias"),
    _setter("set_quant_scalar", "SetQuantScalar", integer("quant_scalar", "uint64")),
    _setter(
        "set_quant_vector",
        "SetQuantVector",
        gm("quant_vector", "r"),
        dtypes=same("quant_vector", "uint64"),
    ),
    _setter("set_tail", "SetTail", *[_length(f"tail_{axis}", -1, -1) for axis in "mnk"]),
    _setter("set_single_shape", "SetSingleShape", *[_length(f"single_{axis}") for axis in "mnk"]),
    _setter(
        "set_org_shape",
        "SetOrgShape",
        *[_length(f"org_{axis}") for axis in ("m", "n", "ka", "kb")],
        _length("org_kc", 0, 0),
    ),
    _setter(
        "set_hf32",
        "SetHF32",
        _switch("enable_hf32"),
        integer("trans_mode", "int32", 0, 1, 0),
        traits=[OnMatmul(Matmul.IS_DIRECT)],
    ),
    _setter("end", "End"),
    _method("iterate", Matmul.WORKS, _form("Iterate", returns=True)),
    _method(
        "get_tensor_c",
        Matmul.WORKS,
        # The library has the vector unit hand the tensor to the cube core, and wait for it.
        _form("GetTensorC", local("tensor", "w"), *_RESULT, pipe=Pipe.V),
        _form("GetTensorC", gm("tensor", "w"), *_RESULT, level="gm"),
    ),
    _method(
        "iterate_all",
        Matmul.WORKS,
        _form("IterateAll", gm("tensor", "w"), _ATOMIC),
        _form(
            "IterateAll<false>",
            *(gm("tensor", "w"), _ATOMIC, _switch("wait_iterate_all", REQUIRED)),
            level="later",
            traits=[_REQUEST],
            arguments=["{tensor}", "{en_atomic}", "false", "{wait_iterate_all}"],
        ),
    ),
    _method("wait_iterate_all", Matmul.WORKS, _form("WaitIterateAll")).having(_REQUEST),
    _method(
        "iterate_batch",
        Matmul.WORKS,
        _form(
            "IterateBatch",
            *(gm("tensor", "w"), integer("batch_a", "uint32", 1), integer("batch_b", "uint32", 1)),
            arguments=["{tensor}", "{batch_a}", "{batch_b}", "false"],
            traits=[_REQUEST],
        ),
    ),
]
