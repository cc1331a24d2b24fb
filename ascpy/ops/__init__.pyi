import ascpy.operator.definition

from .cast import CAST as CAST
from .cast import cast as cast
from .repeat_interleave import REPEAT_INTERLEAVE as REPEAT_INTERLEAVE
from .repeat_interleave import repeat_interleave as repeat_interleave
from .scale import SCALE as SCALE
from .scale import scale as scale
from .tile_with_axis import TILE_WITH_AXIS as TILE_WITH_AXIS
from .tile_with_axis import tile_with_axis as tile_with_axis

BUILT_IN: dict[str, str]

def built_in(name: str) -> ascpy.operator.definition.Operator: ...
