from . import host as host
from . import runtime as runtime
