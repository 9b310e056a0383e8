"""A smoke test against a real llama-server. It needs a model, so it is not part of CI."""
