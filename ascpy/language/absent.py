"""The names of pyasc that ascpy refuses. Each exists, so that using it can say why."""

from typing import Any, NoReturn

from ascpy.language.location import refusal

# What the Ascend 950 lacks, and what to do instead.
LACKING: dict[str, str] = {
    # By name.
    **dict.fromkeys(
        ["check_local_memory_ia", "CheckLocalMemoryIAParam"],
        "run the kernel on the CPU, which checks every access to UB against its tensor",
    ),
    "mrg_sort4": "use asc.mrg_sort, whose lists hold 8-byte pairs of a score and an index",
    "proposal_concat": "pass the scores, and a uint32 index for each, to asc.sort32 or asc.sort",
    "proposal_extract": "sort with asc.sort32 or asc.sort, then use asc.adv.extract",
    "rp_sort16": "use asc.sort32, which sorts 32 scores and their indices a repeat",
    "get_gather_mask_remain_count": "use the count that asc.gather_mask returns",
    **dict.fromkeys(
        ["load_data_with_sparse", "mmad_with_sparse"], "use asc.mmad on a dense matrix"
    ),
    "set_load_data_boundary": "give each asc.load_data its own view of L1",
}
# Older forms of the cube core's calls, which the Ascend 950 emulates or has a better one for.
REPLACED: dict[str, str] = {
    "LoadData2DParams": "use asc.LoadData2DParamsV2",
    **dict.fromkeys(
        ["load_data_with_transpose", "LoadData2dTransposeParams", "LoadData2dTransposeParamsV2"],
        "use asc.load_data with if_transpose=True",
    ),
    **dict.fromkeys(
        ["DataCopyCO12DstParams", "set_fix_pipe_pre_quant_flag"], "use asc.fixpipe, with deq_scalar"
    ),
}

# What ascpy does not compile, by the work that it belongs to.
OUTSIDE = {
    "convolution": """set_load_data_padding_value set_load_data_repeat LoadData3DParamsV1
        LoadData3DParamsV2 LoadData3DParamsV2Pro LoadDataRepeatParam""",
    "specialised Matmul": """BatchMode IterateMode IterateOrder ScheduleType MatmulConfigMode
        adv.get_matmul_api_tiling adv.get_basic_config adv.get_ib_share_norm_config
        adv.get_mm_config adv.get_special_basic_config adv.get_special_mdl_config
        adv.MatmulApiStaticTiling adv.MatmulBatchParams adv.MatmulFuncParams adv.MatmulQuantParams
        adv.MatmulShapeParams""",
    "AIPP": """set_aipp_functions load_image_to_local LoadImageToLocalParams AippInputFormat
        AippParams AippPaddingParams AippSwapParams AippSingleLineParams AippDataTypeConvParams
        AippChannelPaddingParams AippColorSpaceConvParams""",
    "HCCL": "get_hccl_context set_hccl_context",
}
_OTHERWISE = "multiply with `@` or asc.mmad, and write any other such kernel in Ascend C"


class Absent:
    """Importing it, or annotating with it, is harmless. Any other use is refused at its line."""

    def __init__(self, message: str, fix: str) -> None:
        self._refusal = message, fix

    def _refuse(self, *args: Any, **keywords: Any) -> NoReturn:
        raise refusal(*self._refusal)

    __call__ = __getitem__ = __mro_entries__ = _refuse

    def __or__(self, other: object) -> "Absent":
        return self

    __ror__ = __or__

    def __getattr__(self, name: str) -> NoReturn:
        if name.startswith("_"):
            raise AttributeError(name)
        self._refuse()

    def __repr__(self) -> str:
        return f"<{self._refusal[0]}>"


def names() -> list[str]:
    """Those that follow `asc.` directly."""
    return [
        *LACKING,
        *REPLACED,
        *(n for group in OUTSIDE.values() for n in group.split() if "." not in n),
    ]


def find(name: str) -> Absent | None:
    """`name` is what follows `asc.`."""
    if name in LACKING:
        return Absent(f"the Ascend 950 has no asc.{name}", LACKING[name])
    if name in REPLACED:
        return Absent(f"ascpy does not compile asc.{name}", REPLACED[name])
    for work, names in OUTSIDE.items():
        if name in names.split():
            return Absent(f"asc.{name} is for {work} work, which is outside ascpy", _OTHERWISE)
    return None
