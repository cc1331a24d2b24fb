"""IR that breaks a rule of the dialect is refused at its line."""

import re

import pytest

from ascpy.driver import compiling as driver

_TYPES = {
    **{"INT": "!asc.scalar<int64>", "BOOL": "!asc.scalar<bool>", "FLOAT": "!asc.scalar<float32>"},
    **{"LOCAL": "!asc.local<float16>", "PLACE": "!asc.place<!asc.scalar<int64>>"},
}
_KERNEL = """\
asc.func() <{symbol = "f", kind = "helper", arg_names = ["a"]}> (%a: INT) {}
asc.func() <{symbol = "k", kind = "kernel", arg_names = ["n", "c", "r", "x", "v", "b"]}> \
(%n: INT, %c: BOOL, %r: FLOAT, %x: LOCAL, %v: PLACE, %b: !asc.local<int8>) {
%yes = asc.constant() <{value = true}> : BOOL
BODY
}
"""
# `<<wrong|right>>` gives an invalid line and its valid twin.
BODIES = [
    ("asc.constant() <{value = <<256|255>>}> : !asc.scalar<uint8>", "256 is not a number"),
    ('asc.constant() <{value = "<<RINT|CAST_RINT>>"}> : !asc.enum<RoundMode>', "not a RoundMode"),
    ('asc.constant() <{value = "<<int8|bool>>"}> : !asc.dtype<bool>', "not the dtype bool"),
    ("asc.constant() <<|<{value = 1}> >>: INT", "value"),
    ('asc.arith(%n, %n) <{operator = "<<pow|add>>"}> : INT', "unknown operator"),
    ('asc.arith(%n<<|, %n>>) <{operator = "add"}> : INT', "takes 2 operands"),
    ('asc.arith(%n, <<%r|%n>>) <{operator = "add"}> : INT', "differ in type"),
    ('asc.arith(%n, %n) <{operator = "lt"}> : <<INT|BOOL>>', "the result must be"),
    ('asc.arith(<<%x, %x|%n, %n>>) <{operator = "lt"}> : BOOL', ""),
    ('asc.convert(%n) <{mode = "<<round|cast>>"}> : FLOAT', "unknown mode"),
    ("asc.var(<<%r|%n>>) : PLACE", "initial values must be"),
    ("asc.var(%n<<, %n|>>) : PLACE", "too many initial values"),
    ("asc.var() : <<INT|PLACE>>", ""),
    ("asc.load(%v) : <<FLOAT|INT>>", "the types differ"),
    ("asc.store(%v, <<%r|%n>>)", "the types differ"),
    ("asc.store(%v<<|, %n>>)", ""),
    ('asc.<<member(%v) <{field = "a"}> |var()>>: PLACE', "no such field"),
    ("asc.<<item(%v, %n)|var()>> : PLACE", "not an array"),
    ("asc.declare() : <<INT|!asc.global<int8> >>", "cannot be declared"),
    ("asc.offset(%x, <<%r|%n>>) : LOCAL", "the offset must be an integer"),
    ("asc.offset(<<%b|%x>>, %n) : LOCAL", "the base's type"),
    (
        "asc.declare() : !asc.global< <<int7|int8>> > asc.sync_all()",
        "does not take these parameters",
    ),
    ("asc.<<add_l3|sync_all>>()", "add_l3"),
    ("asc.load(<<%w|%v>>) : INT", "%w is not defined"),
    ('asc.call() <{callee = "<<nothing|sync_all>>", keywords = []}>', "no intrinsic is named"),
    ('asc.call() <{callee = "sync_all", keywords = [<<"a"|>>]}>', "bad keywords"),
    ("asc.exp_l2(%x, <<%n|%x>>, %n, %yes)", "src must be a LocalTensor"),
    ("asc.exp_l2(<<%b, %b|%x, %x>>, %n, %yes)", "does not take these dtypes"),
    ("asc.exp_l2(%x, %x, %n, <<%c|%yes>>)", "is_set_mask must be a constant"),
    ("asc.exp_l2(%x, %x, %n<<|, %yes>>)", ""),
    ("asc.exp_l2(%x, %x, %n, %yes<<, %n|>>)", ""),
    ("asc.sync_all()<< : INT|>>", "wrong number of results"),
    ("asc.if(<<%n|%c>>) {} {}", ""),
    ("asc.if(%c) : INT { asc.yield(%n) } { <<|asc.yield(%n)>> }", "lacks a yield"),
    ("asc.if(%c) : INT { asc.yield(<<%r|%n>>) } { asc.yield(%n) }", "result of an asc.if"),
    ("asc.for(%n, %n, %n) <{direction = <<2|1>>}> (%i: INT) {}", "the direction"),
    ("asc.for(%n, <<%r|%n>>, %n) <{direction = 1}> (%i: INT) {}", "must be integers"),
    ("asc.for(%n, %n, %n) <{direction = 1}> (%i: <<BOOL|INT>>) {}", "one type"),
    ("asc.<<once|while>>() { asc.condition(%c) }", "belongs in an asc.while"),
    ("asc.<<if(%c) {}|once()>> { asc.break() }", "outside any loop"),
    ("asc.once() { asc.break() <<asc.sync_all()|>> }", "must end its block"),
    ('asc.invoke(%n) <{symbol = "<<k|f>>"}>', "defined above"),
    ('asc.invoke(<<%r|%n>>) <{symbol = "f"}>', "argument types differ"),
    ('asc.helper(<<%n|>>) <{symbol = "h", arg_names = []}> {}', "name each operand"),
    ('asc.helper() <{symbol = "h", arg_names = []}> : INT { asc.return(<<|%n>>) }', "helper's"),
    ('<<asc.func() <{symbol = "g", kind = "vf", arg_names = []}> {}|>>', "cannot stand here"),
    ("<<builtin.module {}|>>", "only ops of ascpy's dialects"),
]
MODULES = [
    ('asc.func() <{symbol = "<<k|g>>", kind = "vf", arg_names = []}> {}', "already defined"),
    ('asc.func() <{symbol = "g", kind = "<<host|vf>>", arg_names = []}> {}', "the kind must be"),
    ('asc.func() <{symbol = "g", kind = "vf", arg_names = [<<"a"|>>]}> {}', "name each argument"),
    ("<<asc.sync_all()|>>", "cannot stand here"),
]


def check(twins, message, line):
    def outcome(side):
        text = re.sub(r"<<(.*?)\|(.*?)>>", side, twins)
        return driver.optimise(
            re.sub(r"\b[A-Z]+\b", lambda w: _TYPES.get(w[0], w[0]), text), "in.mlir", []
        )

    wrong, right = outcome(r"\1"), outcome(r"\2")
    assert not right.failed, right.messages
    assert wrong.failed
    assert re.match(rf"in.mlir:{line}:\d+: error: .*{message}", wrong.messages[0])


@pytest.mark.parametrize(("body", "message"), BODIES)
def test_an_invalid_op(body, message):
    check(_KERNEL.replace("BODY", body), message, line=4)


@pytest.mark.parametrize(("line", "message"), MODULES)
def test_an_invalid_module(line, message):
    check(_KERNEL.replace("BODY", "") + line, message, line=6)
