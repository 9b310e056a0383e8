"""The loopback proxies between Claude Code and a provider."""
