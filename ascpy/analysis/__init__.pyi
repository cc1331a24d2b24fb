from .argument_reach import Reach as Reach
from .argument_uses import listed_arguments as listed_arguments
from .argument_uses import written_arguments as written_arguments
