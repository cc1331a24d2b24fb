"""pyasc's `asc.language.fwk`, which has the names of `ascpy`."""

import ascpy

__getattr__, __dir__ = ascpy.__getattr__, ascpy.__dir__
