"""The image's health check: exit 0 if the daemon answers. It imports little, as it runs all day."""

import os
import sys
from http.client import HTTPConnection

# On Linux, a connection to 0.0.0.0 or :: goes to loopback.
daemon = HTTPConnection(os.environ["DOPPELCLAUDE_HTTP_HOST"], int(os.environ["PORT"]), timeout=4)
daemon.request("GET", "/healthz")
sys.exit(daemon.getresponse().status != 200)
