"""The tilers, with the vendor's methods. A setter gives 0, and `get_tiling` 0 or -1."""

import operator
import warnings
from typing import Any

from ascpy.dialects.intrinsics.symbolic import ceildiv
from ascpy.dialects.target import GROUPS, VECTOR_CORE, Memory
from ascpy.language.adv.tiling import TCubeTiling
from ascpy.lib.host.cutting import FREE, NoTilingError, Problem, share, tile
from ascpy.lib.host.names import (
    CubeFormat,
    DataType,
    DequantType,
    MatmulConfigParams,
    MatrixMadType,
    MatrixTraverse,
    PlatformAscendC,
    ScheduleType,
    TPosition,
)

_LONGEST = 2**31 - 1


class MatmulApiTiling:
    """Tiles a product for one core. The tiles are valid for the vendor's library, not its own."""

    def __init__(self, platform: PlatformAscendC | None = None) -> None:
        self._problem, self._cores = Problem(), 1
        self._whole: tuple[int, ...] = ()
        self._has_bias, self._bias_size, self._traverse = False, 4, MatrixTraverse.NOSET
        # Fields that go to the tiling as they were given, and those of the latest tiling.
        self._given: dict[str, int] = {}
        self._found: dict[str, int] = {}
        # What has been asked for that has no tiling here, by the call that asked.
        self._lacking: dict[str, bool] = {}

    def _set_axes(self, name: str, *lengths: Any) -> int:
        for axis, length in zip(self._problem.axes, lengths, strict=True):
            setattr(axis, name, length if type(length) is tuple else operator.index(length))
        return 0

    def _set_factor(self, name: str, pos: TPosition, data_type: DataType) -> int:
        self._lacking[f"{name} outside GM"] = pos is not TPosition.GM
        self._problem.factor_size = DataType(data_type).size
        return 0

    def _set_layout(self, matrix: str, names: str, *lengths: int) -> int:
        fields = [f"{matrix}_layout_info_{name}" for name in names.split()]
        self._given.update(zip(fields, lengths, strict=True))
        return 0

    def set_a_type(
        self, pos: TPosition, type: CubeFormat, data_type: DataType, is_trans: bool = False
    ) -> int:
        return self._set_factor("A", pos, data_type)

    def set_b_type(
        self, pos: TPosition, type: CubeFormat, data_type: DataType, is_trans: bool = False
    ) -> int:
        return self._set_factor("B", pos, data_type)

    def set_c_type(self, pos: TPosition, type: CubeFormat, data_type: DataType) -> int:
        self._problem.is_in_ub = pos.name in Memory.UB.positions
        self._problem.result_size = DataType(data_type).size
        return 0

    def set_bias_type(self, pos: TPosition, type: CubeFormat, data_type: DataType) -> int:
        self._bias_size = DataType(data_type).size
        return 0

    def enable_bias(self, is_bias_in: bool = False) -> int:
        self._has_bias = bool(is_bias_in)
        return 0

    def set_shape(self, m: int, n: int, k: int) -> int:
        """The lengths that are multiplied. By default they are those of `set_org_shape`."""
        return self._set_axes("length", m, n, k)

    def set_org_shape(
        self,
        org_m_in: int,
        org_n_in: int,
        org_k_in: int = FREE,
        org_kb_in: int = FREE,
        *,
        org_ka_in: int = FREE,
    ) -> int:
        """The lengths of the whole matrices, which are their strides."""
        depth = max(org_k_in, org_ka_in)
        self._whole = org_m_in, org_n_in, depth, depth if org_kb_in == FREE else org_kb_in
        return 0

    def set_fix_split(
        self, base_m_in: int = FREE, base_n_in: int = FREE, base_k_in: int = FREE
    ) -> int:
        return self._set_axes("base", base_m_in, base_n_in, base_k_in)

    def set_split_range(
        self,
        max_base_m: int = FREE,
        max_base_n: int = FREE,
        max_base_k: int = FREE,
        min_base_m: int = FREE,
        min_base_n: int = FREE,
        min_base_k: int = FREE,
    ) -> int:
        ranges = (min_base_m, max_base_m), (min_base_n, max_base_n), (min_base_k, max_base_k)
        return self._set_axes("base_range", *ranges)

    def set_buffer_space(
        self, l1_size: int = FREE, l0_c_size: int = FREE, ub_size: int = FREE, bt_size: int = FREE
    ) -> int:
        """The bytes that it may use of each memory."""
        memories = Memory.L1, Memory.L0C, Memory.UB, Memory.BIAS
        for memory, size in zip(memories, (l1_size, l0_c_size, ub_size, bt_size), strict=True):
            self._problem.room[memory] = memory.size if size == FREE else min(size, memory.size)
        return 0

    def set_traverse(self, traverse: MatrixTraverse) -> int:
        self._traverse = MatrixTraverse(traverse)
        return 0

    def set_dequant_type(self, dequant_type: DequantType) -> int:
        """Wherever the dtypes need scales, a tiling has room for either kind."""
        return 0

    def set_double_buffer(
        self,
        a: bool,
        b: bool,
        c: bool,
        bias: bool,
        trans_nd2nz: bool = True,
        trans_nz2nd: bool = True,
    ) -> int:
        """The vendor reserves it. A buffer is doubled wherever that fits."""
        return 0

    def set_mad_type(self, mad_type: MatrixMadType) -> int:
        self._lacking["MX scales"] = mad_type is MatrixMadType.MXMODE
        return 0

    def set_sparse(self, is_sparse_in: bool = False) -> int:
        self._lacking["a sparse B"] = bool(is_sparse_in)
        return 0

    def set_matmul_config_params(self, *params: Any, **named: Any) -> None:
        """Takes a `MatmulConfigParams`, or its fields. One tiling suits both Norm and MDL."""
        config = named.get("config_params", params[0] if params else None)
        if not isinstance(config, MatmulConfigParams):
            config = MatmulConfigParams(
                *params, **{k.removesuffix("_in"): v for k, v in named.items()}
            )
        self._lacking["OUTER_PRODUCT"] = config.schedule_type is ScheduleType.OUTER_PRODUCT
        if config.traverse is not MatrixTraverse.NOSET:
            self._traverse = config.traverse

    def set_a_layout(self, b: int, s: int, n: int, g: int, d: int) -> int:
        return self._set_layout("a", "b s n g d", b, s, n, g, d)

    def set_b_layout(self, b: int, s: int, n: int, g: int, d: int) -> int:
        return self._set_layout("b", "b s n g d", b, s, n, g, d)

    def set_c_layout(self, b: int, s: int, n: int, g: int, d: int) -> int:
        return self._set_layout("c", "b s1 n g s2", b, s, n, g, d)

    def set_batch_num(self, batch: int) -> int:
        self._given["batch_num"] = batch
        return 0

    def set_batch_info_for_normal(self, batch_a: int, batch_b: int, m: int, n: int, k: int) -> int:
        self.set_a_layout(batch_a, m, 1, 1, k)
        self.set_b_layout(batch_b, n, 1, 1, k)
        return self.set_c_layout(max(batch_a, batch_b), m, 1, 1, n)

    def get_base_m(self) -> int:
        return self._found.get("base_m", self._problem.axes[0].base)

    def get_base_n(self) -> int:
        return self._found.get("base_n", self._problem.axes[1].base)

    def get_base_k(self) -> int:
        return self._found.get("base_k", self._problem.axes[2].base)

    def get_tiling(self, tiling: TCubeTiling) -> int:
        """Fills in `tiling`. If there is none, it warns with the reason and gives -1."""
        try:
            self._found = self._fields()
        except NoTilingError as error:
            warnings.warn(f"this product has no tiling: {error}", stacklevel=2)
            return -1
        for name in TCubeTiling._fields:
            setattr(tiling, name, self._found.get(name, 0))
        return 0

    def _fields(self) -> dict[str, int]:
        for lacking in (name for name, is_asked in self._lacking.items() if is_asked):
            raise NoTilingError(f"ascpy does not tile for {lacking}")
        problem, lengths = self._problem, [axis.length for axis in self._problem.axes]
        whole = self._whole or (*lengths, lengths[2])
        m, n, k = (own if own != FREE else all_ for own, all_ in zip(lengths, whole, strict=False))
        if not all(0 < length <= _LONGEST for length in (m, n, k, *whole)):
            raise NoTilingError(f"its lengths are {m}, {n} and {k}; give set_shape 1 to 2**31 - 1")
        problem = problem.sized(m, n, k, bias_size=self._bias_size * self._has_bias)
        # A batch stays whole on its core.
        cores = 1 if self._given.get("batch_num") else self._cores
        rows, columns = share(problem, cores)
        depth = k if problem.axes[2].single == FREE else problem.axes[2].single
        parts = ceildiv(m, rows) * ceildiv(n, columns) * ceildiv(k, depth)
        return {
            **dict(zip(("m", "n", "k_a", "k_b"), whole, strict=True)),
            **{"single_core_m": rows, "single_core_n": columns, "single_core_k": depth},
            **tile(problem, (rows, columns, depth)),
            **dict.fromkeys(["batch_m", "batch_n", "single_batch_m", "single_batch_n"], 1),
            "used_core_num": min(parts, cores),
            "is_bias": int(self._has_bias),
            "iterate_order": int(self._traverse is MatrixTraverse.FIRSTN),
            "parts_m": ceildiv(m, rows),
            "parts_n": ceildiv(n, columns),
            **self._given,
        }

    def _results(self, *names: str) -> tuple[int, ...] | None:
        return tuple(self._found[name] for name in names) if self._found else None


class MultiCoreMatmulTiling(MatmulApiTiling):
    """Also shares M and N among `set_dim` cores, which in a mixed kernel are the vector cores."""

    def __init__(self, platform: PlatformAscendC | None = None) -> None:
        super().__init__(platform)
        self._cores = GROUPS * VECTOR_CORE.per_group

    def set_dim(self, dim: int) -> int:
        if not 0 < dim <= 2**16:
            raise ValueError(f"set_dim takes a number of cores from 1 to 65,536, not {dim}")
        self._cores = dim
        return 0

    def set_single_shape(
        self, single_m_in: int = FREE, single_n_in: int = FREE, single_k_in: int = FREE
    ) -> int:
        lengths = [n if n > 0 else FREE for n in (single_m_in, single_n_in, single_k_in)]
        return self._set_axes("single", *lengths)

    def set_single_range(
        self,
        max_m: int = FREE,
        max_n: int = FREE,
        max_k: int = FREE,
        min_m: int = FREE,
        min_n: int = FREE,
        min_k: int = FREE,
    ) -> int:
        return self._set_axes("single_range", (min_m, max_m), (min_n, max_n), (min_k, max_k))

    def set_align_split(self, align_m: int, align_n: int, align_k: int) -> int:
        return self._set_axes("align", *[max(n, 1) for n in (align_m, align_n, align_k)])

    def enable_multi_core_split_k(self, flag: bool) -> None:
        """It allows a cut of K, which this tiler makes only for `set_single_shape`."""

    def get_single_shape(self) -> tuple[int, ...] | None:
        return self._results("single_core_m", "single_core_n", "single_core_k")

    def get_core_num(self) -> tuple[int, ...] | None:
        """The cores that the latest tiling uses: all, along M, and along N."""
        return self._results("used_core_num", "parts_m", "parts_n")


class BatchMatmulTiling(MatmulApiTiling):
    """Tiles a batch of products for one core."""

    def get_core_num(self) -> tuple[int, ...] | None:
        return self._results("used_core_num", "parts_m", "parts_n", "batch_m", "batch_n")
