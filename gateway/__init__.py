"""The daemon's HTTP side: requests in, server-sent events out."""
