"""The host libraries that pyasc programs import."""
