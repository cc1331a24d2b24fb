"""The passes; `pipeline` lists them in order. Each is imported when it first has work to do."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
