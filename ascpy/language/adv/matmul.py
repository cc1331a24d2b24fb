"""The vendor's Matmul API, as pyasc spells it."""

from typing import Any

from ascpy.dialects.asc import types
from ascpy.dialects.asc.values import DeclareOp
from ascpy.dialects.intrinsics.matmul import MatmulKind
from ascpy.language.absent import Absent
from ascpy.language.adv.matmul_types import OTHERWISE, MatmulConfig, MatmulType, kind_of
from ascpy.language.adv.tiling import TCubeTiling
from ascpy.language.builder import current
from ascpy.language.location import refusal
from ascpy.language.pipes import TPipe
from ascpy.language.ranges import Repetition
from ascpy.language.scalar import Integer, Scalar
from ascpy.language.tensors import GlobalAddress, GlobalTensor, LocalTensor
from ascpy.language.traced import Traced, call, plain

_LEFT_OUT = """async_get_tensor_c get_batch_tensor_c get_offset_c iterate_n_batch set_batch_num
    set_self_define_data set_sparse_index set_user_def_info set_workspace wait_get_tensor_c
    wait_iterate_batch"""


def _only_usual(method: str, **given: tuple[Any, Any]) -> None:
    """Each is an argument, and the one value of it that ascpy compiles."""
    for name, (value, usual) in given.items():
        if value is not None and (isinstance(value, Traced) or plain(value) != usual):
            raise refusal(
                f"ascpy compiles Matmul.{method} only with {name}={usual}",
                f"leave it so; or {OTHERWISE}",
            )


class Matmul(Traced):
    """C = A @ B + bias, by the vendor's library. A kernel has one, and registers it before use.

    The kernel is launched on groups. Each cube core then only serves its two vector cores, which
    run the kernel's code, so the tiling counts twice as many cores as the launch. With
    `@asc.jit(matmul_cube_only=True)` the cube cores run the code, and there is no vector work.
    """

    def __init__(
        self,
        a: MatmulType,
        b: MatmulType,
        c: MatmulType,
        bias: MatmulType | None = None,
        matmul_config: MatmulConfig | None = None,
        matmul_policy: int = 0,
    ) -> None:
        _only_usual("__init__", matmul_policy=(matmul_policy, 0))
        kind = kind_of(a, b, c, bias, matmul_config or MatmulConfig())
        self.ssa = current().add(DeclareOp, (), kind.type).result

    @property
    def _kind(self) -> MatmulKind:
        return MatmulKind.of(self.ssa.type)

    def _checked(self, tensor: Any, matrix: str, in_ub: bool = False) -> Any:
        wanted, dtype = LocalTensor if in_ub else GlobalTensor, getattr(self._kind, matrix)
        if not isinstance(tensor, wanted):
            raise refusal(
                f"this Matmul's {matrix} is in {'UB' if in_ub else 'GM'}, and is given {tensor!r}",
                f"pass a {wanted.__name__}",
            )
        if (given := types.dtype_of(tensor.operand(current()))) != dtype:
            raise refusal(
                f"this Matmul's {matrix} is {dtype}, and the tensor is {given}",
                f"make the Matmul with {matrix}=asc.adv.MatmulType(..., asc.{given})",
            )
        return tensor

    def _set_factor(self, side: str, tensor: GlobalTensor, transpose: Any) -> None:
        may_be_set = isinstance(transpose, Scalar) or transpose
        if may_be_set and not getattr(self._kind, f"transposes_{side}"):
            fix = "make that type with is_trans=True"
            raise refusal(f"{side} is transposed, and its MatmulType does not allow that", fix)
        call(f"matmul_set_tensor_{side}", self, self._checked(tensor, side), transpose)

    def _require_batched(self, wanted: bool, method: str) -> None:
        if bool(self._kind.is_batched) != wanted:
            raise refusal(
                f"Matmul.{method} needs the layout {'NORMAL' if wanted else 'NONE'}",
                "give that layout to the types of a, b and c",
            )

    def init(self, tiling: TCubeTiling) -> None:
        """Gives it a tiling, if `register_matmul` did not, or another one."""
        if type(tiling) is not TCubeTiling:
            fix = "take it as an argument of the kernel, or make it there"
            raise refusal(
                f"tiling must be an asc.adv.TCubeTiling, not {type(tiling).__name__}", fix
            )
        call("matmul_init", self, tiling)

    def set_tensor_a(self, tensor: GlobalTensor, transpose: bool | Scalar = False) -> None:
        """Where this core's part of A starts. Each product needs a new call."""
        self._set_factor("a", tensor, transpose)

    def set_tensor_b(self, tensor: GlobalTensor, transpose: bool | Scalar = False) -> None:
        """Where this core's part of B starts. With `transpose`, GM holds N rows of K."""
        self._set_factor("b", tensor, transpose)

    def set_bias(self, tensor: GlobalTensor) -> None:
        """One number for each column. A vector core sets it anew for each product.

        The tiling must have `is_bias`.
        """
        call("matmul_set_bias", self, self._checked(tensor, "bias"))

    def disable_bias(self) -> None:
        """Takes back `set_bias`."""
        call("matmul_disable_bias", self)

    def set_quant_scalar(self, quant_scalar: Integer) -> None:
        """The scale that converts the sums to C's dtype, as `deq_scalar` of `asc.fixpipe`."""
        call("matmul_set_quant_scalar", self, quant_scalar)

    def set_quant_vector(self, quant_vector: GlobalTensor) -> None:
        """One such scale for each column, as uint64."""
        call("matmul_set_quant_vector", self, quant_vector)

    def set_tail(self, tail_m: Integer = -1, tail_n: Integer = -1, tail_k: Integer = -1) -> None:
        """The lengths of this core's part, where they are not the tiling's. -1 keeps one."""
        call("matmul_set_tail", self, tail_m, tail_n, tail_k)

    def set_single_shape(self, single_m: Integer, single_n: Integer, single_k: Integer) -> None:
        """The same as `set_tail`."""
        call("matmul_set_single_shape", self, single_m, single_n, single_k)

    def set_org_shape(
        self,
        org_m: Integer,
        org_n: Integer,
        org_ka: Integer,
        org_kb: Integer | None = None,
        org_kc: Integer | None = None,
    ) -> None:
        """The lengths of the whole matrices, which are their strides. `org_kc` is that of C."""
        depths = org_ka, org_ka if org_kb is None else org_kb
        call("matmul_set_org_shape", self, org_m, org_n, *depths, 0 if org_kc is None else org_kc)

    def set_hf32(self, enable_hf32: bool | Scalar = False, trans_mode: Integer = 0) -> None:
        """Rounds float32 inputs to HF32, as `asc.set_hf32_mode`. It needs `matmul_cube_only`."""
        call("matmul_set_hf32", self, enable_hf32, trans_mode)

    def iterate(
        self, en_partial_sum: bool = False, sync: bool = True, local_c_matrix: None = None
    ) -> Repetition:
        """A loop over the tiles of C: `with matmul.iterate() as count:`, or `for count in`.

        Each step multiplies one tile of `base_m` by `base_n`, for `get_tensor_c` to fetch.
        """
        self._require_batched(False, "iterate")
        _only_usual(
            "iterate",
            en_partial_sum=(en_partial_sum, False),
            sync=(sync, True),
            local_c_matrix=(local_c_matrix, None),
        )
        return Repetition(lambda: call("matmul_iterate", self, result=types.BOOL))

    def get_tensor_c(
        self,
        tensor: LocalTensor | GlobalTensor,
        en_atomic: Integer = 0,
        en_sequential_write: bool | Scalar = False,
        sync: bool = True,
        optional_tensor: None = None,
    ) -> None:
        """Fetches the step's tile to its place in C, or with `en_sequential_write` to the start.

        In GM, `en_atomic` of 1, 2 or 3 adds it, or keeps the larger or the smaller value. In UB,
        a row of the tile is whole 32-byte blocks, and the vector unit is what waits for it.
        """
        _only_usual("get_tensor_c", sync=(sync, True), optional_tensor=(optional_tensor, None))
        if in_ub := bool(self._kind.is_c_in_ub):
            _only_usual("get_tensor_c to UB", en_atomic=(en_atomic, 0))
        checked = self._checked(tensor, "c", in_ub)
        call("matmul_get_tensor_c", self, checked, en_atomic, en_sequential_write)

    def iterate_all(
        self,
        tensor: GlobalTensor,
        en_atomic: Integer = 0,
        sync: bool = True,
        en_sequential_write: bool | None = None,
        wait_iterate_all: bool | None = None,
        fake_msg: bool | None = None,
    ) -> None:
        """Multiplies every tile into GM. With `sync=False` a vector core goes on meanwhile.

        `wait_iterate_all=True` then announces a later `wait_iterate_all()`.
        """
        self._require_batched(False, "iterate_all")
        _only_usual(
            "iterate_all",
            en_sequential_write=(en_sequential_write, False),
            fake_msg=(fake_msg, False),
        )
        if self._kind.is_c_in_ub:
            fix = "put c in GM, or fetch its tiles with iterate and get_tensor_c"
            raise refusal("ascpy compiles Matmul.iterate_all only to GM", fix)
        if sync is not False:
            _only_usual(
                "iterate_all", sync=(sync, True), wait_iterate_all=(wait_iterate_all, False)
            )
        later = [bool(wait_iterate_all)] * (sync is False)
        call("matmul_iterate_all", self, self._checked(tensor, "c"), en_atomic, *later)

    def wait_iterate_all(self) -> None:
        """Waits for `iterate_all(..., sync=False, wait_iterate_all=True)`."""
        call("matmul_wait_iterate_all", self)

    def iterate_batch(
        self,
        tensor: GlobalTensor,
        batch_a: Integer,
        batch_b: Integer,
        en_sequential_write: bool = False,
        matrix_stride_a: int = 0,
        matrix_stride_b: int = 0,
        matrix_stride_c: int = 0,
        en_partial_sum: bool = False,
        en_atomic: int = 0,
        sync: bool = True,
        wait_iterate_batch: bool | None = None,
    ) -> None:
        """Multiplies matrices that lie one after another, and that all fit L1 at once.

        The longer batch is a multiple of the shorter, whose matrices each serve several in a row.
        The arguments after `batch_b` are pyasc's, and must keep their defaults.
        """
        self._require_batched(True, "iterate_batch")
        _only_usual(
            "iterate_batch",
            en_sequential_write=(en_sequential_write, False),
            matrix_stride_a=(matrix_stride_a, 0),
            matrix_stride_b=(matrix_stride_b, 0),
            matrix_stride_c=(matrix_stride_c, 0),
            en_partial_sum=(en_partial_sum, False),
            en_atomic=(en_atomic, 0),
            sync=(sync, True),
            wait_iterate_batch=(wait_iterate_batch, False),
        )
        call("matmul_iterate_batch", self, self._checked(tensor, "c"), batch_a, batch_b)

    def end(self) -> None:
        """Ends a product, which frees the cube core for the group's other vector core."""
        call("matmul_end", self)


for _name in _LEFT_OUT.split():
    setattr(Matmul, _name, Absent(f"ascpy does not compile Matmul.{_name}", OTHERWISE))


def register_matmul(
    pipe: TPipe, workspace: GlobalAddress, matmul: Matmul, tiling: TCubeTiling | None = None
) -> None:
    """Has the cube core serve `matmul`. `workspace` is an argument of 16 MiB of uint8.

    The C++ registers it first of all, so the cube core runs none of a mixed kernel's own code.
    """
    call("register_matmul", pipe, workspace, matmul)
    if tiling is not None and isinstance(matmul, Matmul):
        matmul.init(tiling)
