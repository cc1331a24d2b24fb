from ascpy.analysis.mask_state import MaskState
from ascpy.dialects.asc.base import all_ops
from support.traces import Trace


def state_of(body):
    trace = Trace("n: int", body)
    return trace, MaskState(trace.module, all_ops(trace.module))


def test_counter_mode_on_every_path_or_on_some():
    trace, state = state_of(
        """
        asc.printf("before")
        if n:
            asc.set_mask_count()
            asc.printf("sure")
        asc.printf("perhaps")
        asc.set_mask_norm()
        asc.printf("after")
        """
    )
    assert trace.marks(state.counts) == "sure"
    assert trace.marks(state.may_count) == "perhaps sure"


def test_a_mask_is_observed_until_it_is_set_again():
    trace, state = state_of(
        """
        a = asc.LocalTensorAuto(f32, 64)
        asc.printf("hidden")
        asc.set_vector_mask(64, dtype=f32, mode=asc.MaskMode.NORMAL)
        asc.printf("seen")
        asc.abs(a, a, 64, 1, asc.UnaryRepeatParams(), is_set_mask=False)
        asc.printf("late")
        """
    )
    assert trace.marks(state.observed) == "seen"
