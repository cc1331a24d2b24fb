"""Reading a list of tensors that is passed as one argument."""

from ascpy.dialects.asc.traits import READS
from ascpy.dialects.intrinsics.schema import DTYPE, Form, Intrinsic, Param, integer, method
from ascpy.dialects.intrinsics.traits import Binds, Gives, Result

UNCHECKED = 0xFFFFFFFF

_LIST = Param("tensors", "object", "ListTensorDesc", access="r")
_DESC = Param("desc", "object", "TensorDesc", access="r")
_SHAPE = Param("shape_ptr", "array", "uint64")
_INDEX = integer("index", "uint32")
_INIT = _LIST._replace(access="w"), Param("data", "gm_ptr")


def _getter(prefix: str, owner: Param, name: str, *params: Param) -> Intrinsic:
    cpp = f"{{{owner.name}}}.{name.title().replace('_', '')}"
    form = Form((cpp, *["{dtype}"] * (DTYPE in params)), owner, *params, returns=True, effect=READS)
    return method(f"{prefix}_{name}", f"{owner.detail}.{name}", form)


ROWS = [
    method(
        "list_init",
        "ListTensorDesc.init",
        Form("{tensors}.Init", *_INIT),
        Form(
            "{tensors}.Init",
            *(*_INIT, integer("length", "uint32"), integer("shape_size", "uint32")),
            level="checked",
        ),
    ).having(Binds(("tensors", "data"))),
    method(
        "list_get_desc",
        "ListTensorDesc.get_desc",
        # It writes the array that the descriptor was given, so that is an operand too.
        Form(
            "{tensors}.GetDesc",
            *(_LIST, _DESC._replace(access="w"), _INDEX, _SHAPE),
            ignored="shape_ptr",
        ),
    ).having(Binds(("desc", "tensors"))),
    _getter("list", _LIST, "get_data_ptr", _INDEX, DTYPE).having(Gives(Result.MEMBER)),
    _getter("list", _LIST, "get_size"),
    method(
        "desc_set_shape_addr",
        "TensorDesc.set_shape_addr",
        Form("{desc}.SetShapeAddr", _DESC._replace(access="w"), _SHAPE),
    ),
    _getter("desc", _DESC, "get_shape", integer("offset", "uint32")),
    *[_getter("desc", _DESC, name) for name in ("get_dim", "get_index")],
    *[
        _getter("desc", _DESC, name).having(Gives(Result.MEMBER))
        for name in ("get_data_ptr", "get_data_obj")
    ],
]
