"""From a Python function to `asc` IR."""
