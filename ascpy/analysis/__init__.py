"""Facts about IR. Each kind has one analysis, and none of them changes an op.

Only a launch asks for what is exported here, so a plain compile does not load it.
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
