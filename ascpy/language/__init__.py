"""What kernel authors call."""
