"""Who decides what in the daemon: gateway, registry, runtimes and logger."""
