"""What constants show of a barrier through GM."""

from ascpy.dialects.target import BLOCK_BYTES
from ascpy.passes.rules import Rules

RULES = {
    "sync_all": Rules(extent=lambda op, tensor, counts: (op.const("used_cores") or 1) * BLOCK_BYTES)
}
