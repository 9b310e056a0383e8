"""Benchmarks against the scripted upstream. It answers at once, so every figure is pure overhead."""
