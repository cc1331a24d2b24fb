"""Lets `import ascpy.adv` find `asc.adv`."""

import sys

from ascpy.language import adv
from ascpy.language.adv import *  # noqa: F403

sys.modules[__name__] = adv
