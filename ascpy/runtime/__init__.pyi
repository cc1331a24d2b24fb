from . import config as config
from .build.cache import cache_dir as cache_dir
from .build.cache import cache_limit as cache_limit
from .build.cache import cache_size as cache_size
from .build.toolchain import find_compiler as find_compiler
from .npu.cann import require_cann as require_cann
from .npu.device import require_npu as require_npu
from .npu.device import require_torch_npu as require_torch_npu
