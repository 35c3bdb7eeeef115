#!/usr/bin/env bash
# The one step of the GitHub Action. Its inputs are the variables that action.yml sets.
set -euo pipefail
work=$(mktemp -d "$RUNNER_TEMP/mcpassay.XXXXXX")

if [ -z "$BINARY" ]; then
  # Not from the checkout, whose own settings for cargo a pull request can change.
  (cd "$work" && env -u GITHUB_TOKEN cargo install --quiet --locked --root . --path "$GITHUB_ACTION_PATH/crates/mcpassay")
  BINARY=$work/bin/mcpassay
fi

if ! git cat-file -e "$BASE^{commit}" 2>/dev/null; then
  git -c credential.helper= -c 'credential.helper=!gh auth git-credential' fetch --quiet --no-tags --depth=1 origin "$BASE"
fi
mkdir "$work/base"
GIT_INDEX_FILE=$work/index git --work-tree="$work/base" read-tree --reset -u "$BASE"

# A pull request cannot approve itself: only the base's policy and lock count.
flags=(--allow-empty --fail-on "$FAIL_ON")
if [ -f "$work/base/mcpassay.toml" ]; then flags+=(--policy "$work/base/mcpassay.toml"); else flags+=(--no-project-policy); fi
[ ! -f "$work/base/mcpassay.lock" ] || flags+=(--lock-file "$work/base/mcpassay.lock")
[ "$OFFLINE" != true ] || flags+=(--offline)

# Gives the audit's exit status in `status`, unless it could not run at all.
audit() {
  status=0
  "$BINARY" audit "${flags[@]}" "$@" -- "$AUDITED" || status=$?
  [ "$status" -ne 2 ] && [ "$status" -le 3 ]
}

[ "$UPLOAD_SARIF" != true ] || audit --format sarif --output "$work/sarif"
if [ "$ONLY_NEW" = true ] && [ -e "$work/base/$AUDITED" ]; then
  (cd "$work/base" && audit --json --output "$work/baseline.json")
  flags+=(--baseline "$work/baseline.json")
fi
audit --format markdown >>"$GITHUB_STEP_SUMMARY"
audit --format github

if [ "$UPLOAD_SARIF" = true ]; then
  gzip <"$work/sarif" | base64 | tr -d '\n' >"$work/packed"
  gh api --silent "repos/$GITHUB_REPOSITORY/code-scanning/sarifs" -f commit_sha="$GITHUB_SHA" -f ref="$GITHUB_REF" -F sarif=@"$work/packed" ||
    echo "::warning::The SARIF was not uploaded. That needs code scanning, and the permission security-events: write."
fi
exit "$status"
