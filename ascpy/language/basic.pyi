from ascpy import *  # noqa: F403
