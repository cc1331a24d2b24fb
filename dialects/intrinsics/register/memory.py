"""Loads and stores. A parameter named `cursor` is a pointer that the call advances."""

from xdsl.ir import Block

from ascpy.dialects.asc.control import ForOp
from ascpy.dialects.asc.traits import PURE
from ascpy.dialects.asc.types import dtype_of
from ascpy.dialects.asc.values import ConvertOp
from ascpy.dialects.dtypes import lane_bits
from ascpy.dialects.enums import ENUMS
from ascpy.dialects.intrinsics.arguments import Call, Operand
from ascpy.dialects.intrinsics.footprints import Aligns
from ascpy.dialects.intrinsics.register.operands import (
    HELD,
    MASK,
    UP_TO_32_BITS,
    mask,
    reg,
    reg_row,
)
from ascpy.dialects.intrinsics.rules import Mistake, Requires
from ascpy.dialects.intrinsics.schema import (
    DTYPE,
    REQUIRED,
    Dtypes,
    Form,
    Intrinsic,
    Param,
    enum,
    integer,
    same,
    saturating,
)
from ascpy.dialects.intrinsics.traits import Borrows, Gives, Result
from ascpy.dialects.target import BLOCK_BYTES, VECTOR_BYTES
from ascpy.dialects.wording import listing

_ADVANCES = "AscendC::Reg::PostLiteral::POST_MODE_UPDATE"
_BLOCKS = "AscendC::Reg::DataCopyMode::DATA_BLOCK_COPY"
_OFFSET = Param("offset", "object", "AddrReg", access="r")
_STRIDE = integer("stride", "int32")
_BLOCK_STRIDE = integer("block_stride", "uint32", high=65535)
_REPEAT_STRIDE = integer("repeat_stride", "uint32", high=65535)
_COUNT = integer("count", "uint32", high=256)
_DST, _SRC, _INDEX = reg("dst", "w"), reg("src", "r"), reg("index", "r")


_BARRIERS = {
    "VEC_STORE": ("VEC_LOAD", "VEC_STORE", "SCALAR_LOAD", "SCALAR_STORE"),
    "VEC_LOAD": ("VEC_STORE", "SCALAR_STORE"),
    "SCALAR_STORE": ("VEC_LOAD", "VEC_STORE"),
    "SCALAR_LOAD": ("VEC_STORE",),
    "VEC_ALL": ("VEC_ALL", "SCALAR_ALL"),
    "SCALAR_ALL": ("VEC_ALL",),
}
_ON_BLOCKS = Aligns(lambda call, address: BLOCK_BYTES)


def _lane_bits(call: Call) -> int:
    return lane_bits(dtype_of(call.op.operands[0]))


@Aligns
def _by_distribution(call: Call, address: Operand) -> int:
    if "BRC" in call.dist or "FIRST" in call.dist:
        return 1
    return BLOCK_BYTES // (2 if call.dist in ("DIST_E2B_B16", "DIST_US", "DIST_PACK") else 1)


@Requires
def _distribution_suits(call: Call) -> None:
    """Ascend C does not tie a distribution to the dtype, and a mismatch moves the wrong bytes."""
    bits = _lane_bits(call)

    def suits(name: str) -> bool:
        width = name.rpartition("_B")[2]
        if not width.isdigit():
            return name == "DIST_NORM" or bits < 64
        # A packing store names the wide lane, and stores either its own or the narrow dtype.
        narrow = int(width) // (4 if "PACK4" in name else 2)
        return bits == int(width) or (name.startswith("DIST_PACK") and bits == narrow)

    if not suits(call.dist):
        options = [*filter(suits, call.form.params[-1].allowed)] or ["another dtype"]
        dtype = dtype_of(call.op.operands[0])
        raise Mistake(f"{call.dist} does not suit {dtype}", f"use {listing(options)}")


@Requires
def _one_register(call: Call) -> None:
    if call.get("count", 0) > (lanes := VECTOR_BYTES * 8 // _lane_bits(call)):
        raise Mistake(
            f"this stores {call.count:,} lanes, but a register of {call.src.dtype} has {lanes}",
            "store one register at a time",
        )


@Requires
def _barrier_exists(call: Call) -> None:
    if call.dst not in _BARRIERS[call.src]:
        fix = f"after {call.src}, use {listing(_BARRIERS[call.src])}"
        raise Mistake(f"there is no barrier from {call.src} to {call.dst}", fix)


@Requires
def _indices_are_counters(call: Call) -> None:
    for index in call.op.operands[1::2]:
        while isinstance(index.owner, ConvertOp):
            index = index.owner.source
        if not (isinstance(index.owner, Block) and isinstance(index.owner.parent_op(), ForOp)):
            raise Mistake(
                "each index of an address register must be the counter of a `for i in range(n)`",
                "fold the rest into the stride or the address",
            )


def _address(name: str, access: str) -> Param:
    return Param(name, "ub_ptr", access=access)


def _dist(kind: str, paired: bool) -> Param:
    members = [member for member in ENUMS[kind].members if ("INTLV" in member) == paired]
    return enum("dist", kind, members, REQUIRED if paired else "DIST_NORM")


def _aligned(cpp: str, loads: bool) -> list[Form]:
    """One register, two or a mask; at an address, past an address register, or at a cursor."""
    memory, held, access = ("src", "dst", "w") if loads else ("dst", "src", "r")
    kind, mask_dists = (
        ("LoadDist", ("DIST_NORM", "DIST_US", "DIST_DS"))
        if loads
        else ("StoreDist", ("DIST_NORM", "DIST_PACK"))
    )
    contents = {
        "": ([reg(held, access)], _dist(kind, paired=False)),
        "pair": ([reg(f"{held}{n}", access) for n in (0, 1)], _dist(kind, paired=True)),
        "mask": ([mask(held, access)], enum("dist", "MaskDist", mask_dists, "DIST_NORM")),
    }
    forms = []
    for content, (registers, dist) in contents.items():
        for addressing, extra in {"": [], "offset": [_OFFSET], "cursor": [_STRIDE]}.items():
            advances = addressing == "cursor"
            if advances and content == "pair" and not loads:
                continue
            pointer = _address("cursor" if advances else memory, "r" if loads else "w")
            params = [*registers, pointer] if loads else [pointer, *registers]
            params += [*extra, *[MASK] * (not loads and content != "mask"), dist]
            names = [p.name for p in params if p.kind in ("reg", "ub_ptr")]
            element = f"{{{pointer.name}.T}}"
            forms.append(
                Form(
                    (f"AscendC::Reg::{cpp}", *(element, _ADVANCES, "{dist}") * advances),
                    *params,
                    level="_".join(filter(None, (content, addressing))),
                    dtypes=None if content == "mask" else same(" ".join(names), HELD),
                    traits=[_by_distribution, *[_distribution_suits] * (content != "mask")],
                    optional_template=(element, "{dist}") * (not advances),
                )
            )
    return forms


def _strided(name: str, cpp: str, loads: bool) -> Intrinsic:
    forms = []
    for advances in (False, True):
        pointer = _address("cursor" if advances else "src" if loads else "dst", "wr"[loads])
        operands = (_DST, pointer) if loads else (pointer, _SRC)
        forms.append(
            Form(
                (f"AscendC::Reg::{cpp}", f"{{{pointer.name}.T}}", _BLOCKS, *[_ADVANCES] * advances),
                *(*operands, _BLOCK_STRIDE, *[_REPEAT_STRIDE] * advances, MASK),
                level="cursor" * advances,
                dtypes=same(" ".join(p.name for p in operands), UP_TO_32_BITS),
            )
        )
    return reg_row(name, *forms).having(_ON_BLOCKS)


def _plain(cpp: str, *params: Param, level: str = "") -> Form:
    """A call whose register and address have one dtype."""
    names = " ".join(p.name for p in params if p.kind in ("reg", "ub_ptr"))
    return Form(f"AscendC::Reg::{cpp}", *params, level=level, dtypes=same(names, HELD))


def _for_load(access: str) -> Param:
    return Param("ureg", "object", "UnalignRegForLoad", access=access)


def _for_store(access: str) -> Param:
    return Param("ureg", "object", "UnalignRegForStore", access=access)


def _address_register(loops: int) -> Form:
    terms = [
        param
        for n in range(loops)
        for param in (integer(f"index{n}", "uint16"), integer(f"stride{n}", "uint32"))
    ]
    cpp = ("AscendC::Reg::CreateAddrReg", "{dtype}")
    return Form(cpp, DTYPE, *terms, level=f"by{loops}", dtypes=same("dtype", HELD), returns=True)


_INDICES = {8: ["uint16"], 16: ["uint16"], 32: ["uint32"], 64: ["uint32", "uint64"]}
_SCATTERED = tuple((t, t, index) for t in HELD for index in _INDICES[lane_bits(t)])
# A gathered byte lands in the low half of a 16-bit lane.
_GATHERED = (
    ("int16", "int8", "uint16"),
    *[("uint16", t, "uint16") for t in HELD if lane_bits(t) == 8],
    *[dtypes for dtypes in _SCATTERED if lane_bits(dtypes[0]) > 8],
)
_FROM, _TO, _BASE = _address("src", "r"), _address("dst", "w"), _address("src", "")
_READ_CURSOR, _WRITE_CURSOR = _address("cursor", "r"), _address("cursor", "w")

ROWS = [
    *saturating(
        reg_row("create_addr_reg", *map(_address_register, (1, 2, 3, 4))).having(
            _indices_are_counters
        )
    ),
    reg_row(
        "view_address",
        Form(("reinterpret_cast", "__ubuf__ {dtype}*"), _BASE, DTYPE, returns=True, effect=PURE),
    ).having(Gives(Result.VIEW)),
    reg_row("load_align", *_aligned("LoadAlign", loads=True)),
    reg_row("store_align", *_aligned("StoreAlign", loads=False)),
    _strided("load_blocks", "LoadAlign", loads=True),
    _strided("store_blocks", "StoreAlign", loads=False),
    reg_row("load", _plain("Load", _DST, _FROM)).having(Borrows("UnalignRegForLoad")),
    reg_row(
        "store", _plain("Store", _TO, _SRC), _plain("Store", _TO, _SRC, _COUNT, level="count")
    ).having(Borrows("UnalignRegForStore"), _one_register),
    reg_row("load_unalign_pre", _plain("LoadUnAlignPre", _for_load("w"), _FROM)),
    reg_row(
        "load_unalign",
        _plain("LoadUnAlign", _DST, _for_load("rw"), _FROM),
        _plain(
            "LoadUnAlign",
            *(_DST, _for_load("rw"), _READ_CURSOR, integer("stride", "uint32")),
            level="cursor",
        ),
    ),
    reg_row(
        "store_unalign",
        _plain("StoreUnAlign", _WRITE_CURSOR, _SRC, _for_store("w"), _COUNT),
        Form(
            "AscendC::Reg::StoreUnAlign",
            *(_WRITE_CURSOR, mask("src", "r"), _for_store("w")),
            level="mask",
            dtypes=same("cursor", [t for t in HELD if lane_bits(t) in (16, 32)]),
        ),
    ).having(_one_register),
    reg_row(
        "store_unalign_post",
        _plain("StoreUnAlignPost", _WRITE_CURSOR, _for_store("rw"), _STRIDE._replace(default=0)),
    ),
    reg_row(
        "gather",
        Form(
            "AscendC::Reg::Gather",
            *(_DST, _FROM, _INDEX, MASK),
            dtypes=Dtypes(("dst", "src", "index"), _GATHERED),
        ),
    ).having(_ON_BLOCKS),
    reg_row(
        "gather_blocks",
        Form(
            "AscendC::Reg::GatherB",
            *(_DST, _FROM, _INDEX, MASK),
            dtypes=Dtypes(("dst", "src", "index"), tuple((t, t, "uint32") for t in HELD)),
        ),
    ).having(_ON_BLOCKS),
    reg_row(
        "scatter",
        Form(
            "AscendC::Reg::Scatter",
            *(_TO, _SRC, _INDEX, MASK),
            dtypes=Dtypes(("dst", "src", "index"), _SCATTERED),
        ),
    ).having(_ON_BLOCKS),
    reg_row(
        "local_mem_bar",
        Form(
            ("AscendC::Reg::LocalMemBar", "{src}", "{dst}"),
            enum("src", "MemType"),
            enum("dst", "MemType"),
        ),
    ).having(_barrier_exists),
]
