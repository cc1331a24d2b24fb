from ascpy import *  # noqa: F403

from . import adv, basic, core, fwk, reg  # noqa: F401
