"""IR through its text and back."""

from ascpy.dialects.asc.verifier import verify
from ascpy.dialects.saved import parse_module, print_module
from ascpy.emit.files import emit
from ascpy.passes.pipeline import PASSES, run_pipeline


def assert_round_trips(kernel, /, *args, **keywords):
    """Goes on from the parsed text after every stage, and must end with the same C++."""
    specialisation = kernel.specialise(args, keywords, launch=False)
    module, direct = kernel.trace(specialisation), kernel.trace(specialisation)
    run_pipeline(direct)
    last = None
    for stage in ("trace", *PASSES):
        if stage != "trace":
            run_pipeline(module, [stage])
        if (text := print_module(module, "<text>")) != last:
            module, last = parse_module(text, "<text>"), text
            verify(module)
            assert print_module(module, "<text>") == text, stage
    assert emit(module).files == emit(direct).files
