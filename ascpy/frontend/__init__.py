"""From a Python function to `asc` IR. What only some kernels or a launch need is loaded late."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
