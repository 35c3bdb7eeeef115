#!/usr/bin/env bash
# Runs `audit` and `serve` of an installed binary in an empty folder. Run it where loopback is the only network.
set -euo pipefail
binary=$(realpath "$1")
cd "$(mktemp -d)"
export HOME=$PWD
unset MCPASSAY_HOME XDG_CONFIG_HOME XDG_DATA_HOME XDG_CACHE_HOME

echo '{"mcpServers": {"a": {"command": "sudo", "args": ["npx", "a"]}}}' >.mcp.json
status=0
"$binary" audit --offline . >report || status=$?
[ "$status" = 1 ]
grep -q 'critical\[UC-1.1\]' report

"$binary" serve --offline --quiet &
for path in "" assets/site.css; do
  curl -fs --noproxy '*' --retry 10 --retry-connrefused --retry-delay 1 -o /dev/null "http://127.0.0.1:8080/$path"
done
kill $!
wait $!
echo "met: $1 audits and serves"
