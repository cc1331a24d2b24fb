import pytest

from ascpy.runtime.cpu.findings import Finding


@pytest.mark.parametrize(
    ("name", "fix"), [("k.py", "data_copy_pad or deque"), ("k.asc", "DataCopyPad or DeQue")]
)
def test_text_quotes_each_line_and_speaks_the_kernels_language(tmp_path, name, fix):
    path = tmp_path / name
    path.write_text("first\n  second\n")
    message = f"wrong after \x02{path}:1\x03\nuse `DataCopyPad` or `DeQue`"
    assert str(Finding("race", True, 3, str(path), 2, message)).splitlines() == [
        f"{path}:2: race on core 3: wrong after {path}:1",
        "    second",
        f"{path}:1:",
        "    first",
        f"fix: use {fix}",
    ]


def test_a_crash_before_any_call_has_no_line():
    finding = Finding("out-of-bounds", True, 0, "", 0, "it crashed, after this line")
    assert str(finding) == "out-of-bounds on core 0: it crashed"
