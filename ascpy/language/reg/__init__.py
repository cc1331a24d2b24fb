"""`asc.reg`: the `AscendC::Reg` API, for use inside an `@asc.vf` function.

An operation writes its first argument. Lanes that its mask leaves out become zero.
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
