import numpy as np

import ascpy as asc


def test_printf_and_print(capsys):
    @asc.jit
    def kernel(n: int, small: asc.int8, big: asc.uint64, x: asc.float16):
        asc.printf("%d %i %u %x %f %s 100%%\n", n, small, big, 255, x, "50%")
        for i in range(2):
            print(f"i={i}", n + i, "%d", sep="|")
        asc.printf('quote " slash \\ ??/ 加\t1\n')

    kernel[1](-(2**40), -3, np.uint64(2**64 - 1), 1.5)
    assert capsys.readouterr().out.splitlines() == [
        f"{-(2**40)} -3 {2**64 - 1} ff 1.500000 50% 100%",
        f"i=0|{-(2**40)}|%d",
        f"i=1|{1 - 2**40}|%d",
        'quote " slash \\ ??/ 加\t1',
    ]


def test_an_assertion_that_holds_is_quiet(capsys):
    @asc.jit
    def kernel(n: int):
        assert n % 2 == 0
        if n > 100:
            assert False, "unreachable"  # noqa: B011
        print("done")

    kernel[1](4)
    assert capsys.readouterr().out == "done\n"


def test_run_time_numbers_print_wherever_python_shows_them(capsys):
    def show(n: int, array=lambda values: asc.array(asc.int32, values)):
        text = f"{n=} {n + 1!r} {(n, 'a')}"
        print(text, [n, (n,)], {"n": n}, array([n, 2]), sep=None, end=None)

    show(7, list)
    expected = capsys.readouterr().out
    asc.jit(show)[1](7)
    assert capsys.readouterr().out == expected
