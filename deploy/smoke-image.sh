#!/bin/sh
# Smoke-test a built image, confined as in compose.yaml and with no network. ENGINE=podman works too.
#
#   deploy/smoke-image.sh IMAGE [VERSION]
set -eu
image=${1:?usage: deploy/smoke-image.sh IMAGE [VERSION]}

confined() {
  "${ENGINE:-docker}" run --rm --init --read-only --tmpfs /tmp --network none \
    --cap-drop ALL --security-opt no-new-privileges "$@"
}

confined --interactive --entrypoint python "$image" -I - "${2:-}" <"$(dirname "$0")/smoke.py"

if ! confined "$image" 2>&1 | grep -q "doppelclaude login"; then
  echo "FAIL  the image's own command asks for a login" >&2
  exit 1
fi
echo "ok    the image's own command asks for a login"
