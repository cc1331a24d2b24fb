"""What the commands do. Each part is loaded when it is used, so that `--help` needs no xDSL."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
