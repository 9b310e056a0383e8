"""The scripted upstream, and the demo, probes and benchmarks built on it."""
