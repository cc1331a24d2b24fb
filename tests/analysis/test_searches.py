from ascpy.analysis.searches import closure, operands_first


def test_a_closure_has_the_nearest_first_and_ends_on_a_circle():
    edges = {"a": "bc", "b": "d", "c": "a", "d": "", "e": "a"}
    assert "".join(closure("a", edges.__getitem__)) == "abcd"


def test_operands_come_first_in_a_chain_too_long_to_recurse():
    done = {0: None}
    for node in operands_first(10_000, done, lambda n: [n - 1, n // 2]):
        done[node] = None
    assert list(done) == list(range(10_001))
