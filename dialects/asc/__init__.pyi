from . import registry as registry
from . import text as text

def __getattr__(name: str): ...  # type: ignore[no-untyped-def]
