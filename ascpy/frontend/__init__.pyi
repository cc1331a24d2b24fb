from .dispatch import Dispatcher as Dispatcher
from .dispatch import Launcher as Launcher
from .sharing import SharedMemory as SharedMemory
from .tile_loop import TileLoop as TileLoop
