from . import registry as registry

def __getattr__(name: str): ...  # type: ignore[no-untyped-def]
