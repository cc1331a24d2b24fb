"""The passes; `pipeline` lists them in order."""
