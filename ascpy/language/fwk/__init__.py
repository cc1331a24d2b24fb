"""The inner modules of pyasc that its programs import from."""
