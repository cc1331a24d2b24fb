"""`AscendC::Reg`: what a vector function does with registers."""

from ascpy.dialects.intrinsics.register import arithmetic, lanes, masks, memory

ROWS = [row for family in (arithmetic, lanes, masks, memory) for row in family.ROWS]
