# Tries the Action on this repository's examples.
name: Audit

on: pull_request

permissions: {}

concurrency:
  group: audit-${{ github.ref }}
  cancel-in-progress: true

jobs:
  audit:
    name: Audit the examples
    runs-on: ubuntu-24.04
    permissions:
      contents: read
    steps:
      - name: Get the source
        run: gh repo clone "$GITHUB_REPOSITORY" . -- --depth 1 && gh pr checkout --detach "$NUMBER"
        env:
          GH_TOKEN: ${{ github.token }}
          NUMBER: ${{ github.event.number }}
      - uses: ./ # zizmor: ignore[self-repository] (actionlint does not know `$/`)
        with:
          path: examples/project
          only-new: true
          offline: true
          upload-sarif: false
