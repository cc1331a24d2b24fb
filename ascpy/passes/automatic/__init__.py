"""What `double-buffer`, `plan-ub` and `insert-sync` are built from; imported only when needed."""
