from .printer import print_module as print_module
from .reader import FORMAT_VERSION as FORMAT_VERSION
from .reader import format_version as format_version
from .reader import parse_module as parse_module
