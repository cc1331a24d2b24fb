"""What is known about the IR. Passes and emission read it, and it changes nothing."""
