"""The `ascpy` command."""
