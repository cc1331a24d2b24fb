"""What constants show about the less used settings of atomic stores."""

from ascpy.passes.rules.copy import ATOMIC_SETTER

RULES = {"set_atomic_type": ATOMIC_SETTER}
