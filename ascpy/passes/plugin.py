"""What `xdsl-opt` finds through the `xdsl.universe` entry point: the dialects and the passes."""

from xdsl.universe import Universe

from ascpy.dialects.saved.reader import DIALECTS
from ascpy.passes.pipeline import PIPELINE

UNIVERSE = Universe(
    all_dialects=DIALECTS,
    all_passes={step.title: step.load for step in PIPELINE},
)
