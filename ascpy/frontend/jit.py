from ascpy.frontend.decorators import JitFunction, jit, vf  # noqa: F401
from ascpy.frontend.device_functions import DeviceFunction  # noqa: F401
