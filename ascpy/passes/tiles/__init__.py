"""What the passes on tile loops work with. Only a kernel that needs them imports these."""
