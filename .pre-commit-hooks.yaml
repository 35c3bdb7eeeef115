- id: mcpassay
  name: mcpassay
  description: Audit the repository's MCP configs, offline. It needs mcpassay on the PATH.
  entry: mcpassay audit --offline --quiet --allow-empty .
  language: system
  files: \.(jsonc?|toml|ya?ml|code-workspace)$|mcpassay\.lock$
  pass_filenames: false
