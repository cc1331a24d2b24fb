"""Building emitted C++ and launching it."""

from ascpy.runtime import config as config
