"""The memory that tensors and addresses stand for."""

from ascpy.analysis.aliases import Alias, Aliases, constant_offset, declare_aliases, pointees, views
from ascpy.dialects.intrinsics.traits import Prints
from support.traces import ADDRESS, Trace


def test_roots_through_views_choices_and_swaps():
    trace = Trace(
        f"x: {ADDRESS}, y: {ADDRESS}, z: {ADDRESS}, n: int",
        """
        a = asc.LocalTensorAuto(f32, 64)
        b = asc.LocalTensorAuto(f32, 64)
        view = a[8:].reinterpret_cast(asc.int32)[n:]
        front, back = a, b
        for _ in range(n):
            front, back = back, front
        swapped = front[8:]
        either = (gm(x + 1) if n else gm(y))[1:]
        own = gm(z)[n:]
        """,
    )
    aliases = Aliases(trace.program)
    found = [trace.names(aliases.roots(trace[n])) for n in ("view", "swapped", "either", "own")]
    assert found == ["a", "a b", "x y", "z"]
    chain = views(trace["view"])
    assert chain[-1] is trace["a"]
    assert (constant_offset(chain), constant_offset(chain[1:])) == ((256, False), (256, True))


def test_arguments_that_share_memory_have_one_root():
    trace = Trace(f"x: {ADDRESS}, y: {ADDRESS}", "tensor = gm(y)[1:]")
    declare_aliases(trace.kernel, (Alias(0, 0, True), Alias(1, 0, False)))
    assert Aliases(trace.program).roots(trace["tensor"]) == [trace["x"]]


def test_the_tensors_that_an_address_points_into():
    trace = Trace(
        "n: int",
        """
        a = asc.LocalTensorAuto(f32, 64)
        b = asc.LocalTensorAuto(f32, 64)
        table = asc.LocalTensorAuto(asc.uint64, 4)
        asc.printf("%d", a.get_phy_addr() + n * 32)
        asc.printf("%d", a.get_phy_addr() if n else b.get_phy_addr())
        table[1:].set_value(0, b.get_phy_addr())
        asc.printf("%d", table.get_value(1))
        held = b.get_phy_addr()
        if n:
            held = 4096
        asc.printf("%d", held)
        asc.printf("%d", n)
        """,
    )
    found = [pointees(op.inputs[-1]) for op in trace.program.calls(Prints)]
    assert [(trace.names(tensors), is_complete) for tensors, is_complete in found] == [
        *[("a", True), ("a b", True), ("b", True)],
        *[("b", False), ("", False)],
    ]
