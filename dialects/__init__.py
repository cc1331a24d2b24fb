"""The `asc` dialect, its intrinsic table and the target's limits."""
