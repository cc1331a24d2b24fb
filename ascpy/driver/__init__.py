"""What the commands do: load kernel files, compile them, and gather the output."""
