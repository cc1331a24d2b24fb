"""pyasc's Matmul. Small integers make each result exact."""

import ml_dtypes
import numpy as np
import pytest
from click.testing import CliRunner
from hypothesis import given, settings
from hypothesis import strategies as st

import ascpy as asc
from ascpy.cli.main import main
from ascpy.dialects import saved
from ascpy.emit.files import emit
from ascpy.runtime import config
from support.kernels import gm
from support.matmul_api import (
    GM,
    ND,
    UB,
    WORKSPACE,
    batch,
    cubed,
    matmul_of,
    tiles_through_ub,
    tiling_of,
    whole,
)
from support.products import ints, product

NOTHING = np.zeros(1, np.float32)


def run(a, b, c, tiling, how="", extra=NOTHING, workspace=WORKSPACE, cube_only=False):
    groups = tiling.used_core_num if cube_only else (tiling.used_core_num + 1) // 2
    a, b = (x.T.copy() if f"turn_{side}" in how else x for x, side in ((a, "a"), (b, "b")))
    whole[groups](a, b, c, extra, workspace, tiling, how, matmul_cube_only=cube_only)
    return c


@pytest.mark.parametrize(
    ("dtype", "how", "cube_only"),
    [
        ("float16", "bias", False),
        ("float32", "turn_a turn_b mdl", False),
        ("int8", "bias turn_b mdl", True),
    ],
)
@settings(max_examples=12)
@given(m=st.integers(1, 300), n=st.integers(1, 300), k=st.integers(1, 700), cores=st.integers(1, 7))
def test_any_shape_on_any_cores(dtype, how, cube_only, m, n, k, cores):
    sums = "int32" if dtype == "int8" else "float32"
    a, b, bias = ints(m, k, dtype=dtype), ints(k, n, dtype=dtype), ints(n, dtype=sums)
    tiling = tiling_of(m, n, k, dtype, cores, "bias" in how, tile=(48, -1, 64) if k % 2 else ())
    c = run(a, b, np.zeros((m, n), sums), tiling, how, bias, cube_only=cube_only)
    np.testing.assert_array_equal(c, product(a, b) + bias * ("bias" in how))


def test_scales_for_each_column():
    a, b = ints(40, 70, dtype="int8"), ints(70, 100, dtype="int8")
    scales = np.exp2(ints(100, dtype="float32"))
    words, c = scales.view(np.uint32).astype(np.uint64), np.zeros((40, 100), np.float16)
    run(a, b, c, tiling_of(40, 100, 70, "int8", tile=(16, 32)), "scales", words)
    np.testing.assert_array_equal(c, product(a, b) * scales)


def test_one_scale_and_a_later_wait():
    a, b = ints(32, 16, dtype="int8"), ints(16, 32, dtype="int8")
    c = run(a, b, np.ones((32, 32), np.float16), tiling_of(32, 32, 16, "int8"), "halves later")
    np.testing.assert_array_equal(c, product(a, b) / 2 + 1)


def test_tiles_to_gm_keep_the_larger_value():
    a, b = ints(50, 20, dtype="bfloat16"), ints(20, 70, dtype="bfloat16")
    tiling = tiling_of(50, 70, 20, "bfloat16", 2, tile=(16, 32))
    c = run(a, b, np.zeros((50, 70), ml_dtypes.bfloat16), tiling, "by_tiles")
    np.testing.assert_array_equal(c, np.maximum(product(a, b), 0))


def test_hf32_drops_the_low_bits():
    a, b = np.full((16, 8), 1 + 2**-12, np.float32), np.ones((8, 16), np.float32)
    c = np.zeros((16, 16), np.float32)
    assert (run(a, b, c, tiling_of(16, 16, 8, "float32"), "hf32", cube_only=True) == 8).all()


@pytest.mark.parametrize(
    ("order", "band", "tiles"),
    [
        ("FIRSTM", 1, "00 10 01 11 02 12"),
        ("FIRSTN", 1, "00 01 02 10 11 12"),
        ("FIRSTM", 2, "00 01 10 11 02 12"),
    ],
)
def test_tiles_reach_ub_in_the_tilings_order(order, band, tiles):
    a, b, c = ints(256, 80), ints(80, 96), np.zeros((4, 6, 32, 32), np.float32)
    tiling = tiling_of(64, 96, 80, cores=1, in_ub=True, tile=(32, 32), order=order)
    tiling.step_n = band
    tiles_through_ub[2](a, b, c, WORKSPACE, tiling)
    blocks = np.abs(product(a, b)).reshape(4, 2, 32, 3, 32)
    expected = [blocks[:, int(i), :, int(j)] for i, j in tiles.split()]
    np.testing.assert_array_equal(c, np.stack(expected, 1))


@pytest.mark.parametrize(("left", "right"), [(3, 3), (4, 2), (1, 3)])
def test_batches(left, right):
    a, b, count = ints(left, 20, 24), ints(right, 24, 40), max(left, right)
    c = np.zeros((count, 20, 40), np.float32)
    batch[1](a, b, c, WORKSPACE, tiling_of(20, 40, 24, cores=1), left, right)
    expected = product(a.repeat(count // left, 0), b.repeat(count // right, 0))
    np.testing.assert_array_equal(c, expected)


def test_automatic_synchronisation_orders_what_passes_through_gm():
    a = ints(32, 32, dtype="float32")
    expected, tiling = np.linalg.matrix_power(a + 1, 3), tiling_of(32, 32, 32, "float32", 1)
    cubed[1](a, *np.zeros((3, 32, 32), np.float32), WORKSPACE, tiling)
    np.testing.assert_array_equal(a, expected)


def test_the_registration_comes_first_and_the_vendor_defines_the_tiling():
    a, c = ints(1), NOTHING
    compiled = tiles_through_ub.compile(a, a, c, WORKSPACE, asc.adv.TCubeTiling())
    body = compiled.source.rpartition("\n{\n")[2].splitlines()
    assert body[2].strip() == "REGIST_MATMUL_OBJ(&pipe, workspace, matmul);"
    assert "__mix__(1, 2)" in compiled.source
    assert "while (matmul.Iterate()) {" in compiled.source
    assert "struct" not in compiled.files["tiles_through_ub_tiling.h"]


def test_the_profile_shows_the_cube_core_at_work():
    a, c, tiling = (
        ints(256, 256),
        np.zeros((256, 256), np.float32),
        tiling_of(256, 256, 256, bias=True),
    )
    with asc.profile() as profile:
        run(a, a, c, tiling, "bias", c[0].copy())
    assert "MTE1" in str(profile)


@pytest.mark.parametrize(
    ("change", "kind", "words"),
    [
        ({"base_m": 24}, "bad-argument", "not whole fractals"),
        ({"base_k": 4080}, "ub-overflow", "tiles of A take"),
        ({"depth_a1": 0}, "bad-argument", "0 for depthA1"),
        ({"is_bias": 0}, "bad-argument", "no room for a bias"),
        ({"m": 2**31 - 1, "single_core_m": 2**31 - 1}, "out-of-bounds", "argument 'a'"),
        ({"k_a": 64}, "out-of-bounds", "argument 'a'"),
    ],
)
def test_a_wrong_tiling_is_a_fault_at_its_line(change, kind, words):
    tiling = tiling_of(32, 32, 32, bias=True)
    for name, value in change.items():
        setattr(tiling, name, value)
    a, c = ints(32, 32), np.zeros((32, 32), np.float32)
    with pytest.raises(asc.KernelFault, match=words) as caught:
        run(a, a, c, tiling, "bias", c[0].copy())
    assert caught.value.kind == kind
    assert "matmul_api.py" in str(caught.value)


def test_a_small_workspace_is_a_fault():
    a, c = ints(32, 32), np.zeros((32, 32), np.float32)
    with pytest.raises(asc.KernelFault, match="workspace of 16 MiB"):
        run(a, a, c, tiling_of(32, 32, 32, bias=True), "bias", c[0].copy(), WORKSPACE[:4096])


def refusal_of(kernel):
    with pytest.raises(asc.CompileError) as caught:
        kernel.compile(ints(1), WORKSPACE)
    assert "matmul_api.py" in caught.value.position.file
    return f"{caught.value.message}; {caught.value.fix}"


def kind(dtype=asc.float16, position=GM, format=ND):
    return asc.adv.MatmulType(position, format, dtype)


class Once:
    def iterate(self):
        return memoryview(b"\x07")


def test_another_objects_iterate_stays_a_with():
    @asc.jit
    def kernel(out):
        with Once().iterate() as view:
            gm(out).set_value(0, view[0])

    assert "SetValue(0, 7)" in kernel.compile(np.zeros(1, np.int32)).source


@asc.jit
def leaves_the_loop(m, a):
    for _ in range(2):
        with m.iterate():
            break


@asc.jit
def tile_code(m, a):
    for _ in asc.tiles(64):
        m.end()


@asc.jit
def passing_tiling(m, a):
    if asc.get_block_idx() == 0:
        m.init(asc.adv.TCubeTiling())


def vector_work(m, a):
    asc.duplicate(asc.LocalTensor(asc.float16, UB, 0, 16), 0, 16)


@pytest.mark.parametrize(
    ("use", "words", "options"),
    [
        (lambda m, a: m.set_workspace(a), "does not compile Matmul.set_workspace", {}),
        (lambda m, a: m.iterate(sync=False), "only with sync=True", {}),
        (lambda m, a: m.set_tensor_a(a, True), "is_trans=True", {}),
        (lambda m, a: m.set_bias(gm(asc.get_sys_workspace())), "the tensor is uint8", {}),
        (lambda m, a: m.iterate_batch(a, 1, 1), "layout NORMAL", {}),
        (lambda m, a: m.iterate_batch(a, 1, 1, snyc=False), "snyc", {}),
        (lambda m, a: m.set_hf32(True), "matmul_cube_only=True", {}),
        (lambda m, a: m.set_tail(-2), "tail_m", {}),
        (lambda m, a: m.init(None), "TCubeTiling", {}),
        (lambda m, a: matmul_of(a, a, a).end(), "one Matmul", {}),
        (lambda m, a: asc.adv.Matmul(kind(), kind(asc.int8), kind()), "float16 by int8", {}),
        (lambda m, a: asc.adv.Matmul(kind(), kind(), kind(asc.int32)), "cannot be int32", {}),
        (lambda m, a: asc.adv.Matmul(kind(position=UB), kind(), kind()), "VECIN", {}),
        (lambda m, a: asc.adv.Matmul(kind(format=asc.CubeFormat.NZ), kind(), kind()), "NZ", {}),
        (lambda m, a: asc.adv.MatmulConfig(basic_m=64), "basic_m", {}),
        (lambda m, a: asc.set_hf32_mode(True), "has the cube core", {}),
        (lambda m, a: asc.cross_core_wait_flag(5, 2, asc.PipeID.PIPE_S), "waits for the cube", {}),
        (lambda m, a: asc.cross_core_wait_flag(1, 0, asc.PipeID.PIPE_S), "from 2 up", {}),
        (leaves_the_loop, "for count in", {}),
        (tile_code, "tile code", {}),
        (passing_tiling, "does not last", {}),
        (vector_work, "vector work", {"matmul_cube_only": True}),
        (lambda m, a: m.wait_iterate_all(), "only for vector cores", {"matmul_cube_only": True}),
        (lambda m, a: m.end(), "kernel_type", {"kernel_type": config.KernelType.AIV_ONLY}),
    ],
)
def test_mistakes_are_refused(use, words, options):
    @asc.jit(**options)
    def kernel(a, workspace):
        matmul = matmul_of(a, a, a)
        asc.adv.register_matmul(asc.TPipe(), workspace, matmul)
        use(matmul, gm(a))

    assert words in refusal_of(kernel)


@pytest.mark.parametrize(("offset", "words"), [(None, "never registered"), (8, "no offset")])
def test_the_registration_is_checked(offset, words):
    @asc.jit
    def kernel(a, workspace):
        matmul = matmul_of(a, a, a)
        if offset:
            asc.adv.register_matmul(asc.TPipe(), workspace + offset, matmul)

    assert words in refusal_of(kernel)


Address = asc.GlobalAddress


class Plan(asc.Struct):
    first = asc.Field(asc.int8)
    cube = asc.Field(asc.adv.TCubeTiling)


@asc.jit
def started(a, b, c, workspace, plan):
    made = matmul_of(a, b, c)
    asc.adv.register_matmul(asc.get_tpipe_ptr(), workspace, made, plan.cube)
    return made


@asc.jit
def some_tiles(server, c, first):
    stored = 0
    for count in server.iterate():
        server.get_tensor_c(gm(c))
        if count < first:
            continue
        stored += 1
        if stored == 2:
            break


@asc.jit
def matmul(a: Address, b: Address, c: Address, workspace: Address, plan: Plan):
    """It has the names of things in the library, and leaves early on one core."""
    if asc.get_block_idx() == 1:
        return
    asc.TPipe()
    server = started(a, b, c, workspace, plan)
    server.set_tensor_a(gm(a))
    server.set_tensor_b(gm(b))
    some_tiles(server, c, plan.first)
    server.end()


def some_tiles_case():
    plan = Plan(first=1, cube=tiling_of(80, 16, 16, cores=1, tile=(16, 16)))
    a, b = ints(80, 16), ints(16, 16)
    expected = product(a, b) * (np.arange(80) < 48)[:, None]
    return (a, b, np.zeros((80, 16), np.float32), WORKSPACE, plan), expected


def test_helpers_jumps_and_a_nested_tiling():
    args, expected = some_tiles_case()
    matmul[1](*args)
    np.testing.assert_array_equal(args[2], expected)
    compiled = matmul.compile(*args)
    assert "void matmul_2(" in compiled.source
    assert emit(saved.parse_module(compiled.ir, "matmul.mlir")).files == compiled.files


def test_a_project_has_its_own_copy_of_the_tiling(tmp_path):
    flags = ["--kernel=matmul", "--project", "--dtype=float16", "--dtype=workspace=uint8"]
    result = CliRunner().invoke(main, ["compile", __file__, *flags, "-o", str(tmp_path)])
    assert result.exit_code == 0, result.output
    assert "struct TCubeTiling {" in (tmp_path / "matmul_launch.h").read_text()
    assert "struct TCubeTiling" not in (tmp_path / "matmul_tiling.h").read_text()
