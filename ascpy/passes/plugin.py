"""What `xdsl-opt` finds through the `xdsl.universe` entry point: the dialect and its passes."""

from xdsl.universe import Universe

from ascpy.dialects import asc
from ascpy.passes.pipeline import PIPELINE

UNIVERSE = Universe(
    all_dialects={"asc": lambda: asc.registry.dialect()},
    all_passes={step.title: step.load for step in PIPELINE},
)
