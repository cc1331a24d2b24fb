"""One row for each intrinsic. Op classes, overloads, checks, sync and emission derive from them.

The stub lists what the rest of the compiler takes from here. Each family loads on first use.
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
