version: "2"
run:
  timeout: 10m
  allow-serial-runners: true
linters:
  default: standard
  enable:
    - bodyclose
    - copyloopvar
    - durationcheck
    - errname
    - errorlint
    - gocritic
    - gosec
    - misspell
    - nilerr
    - nolintlint
    - revive
    - rowserrcheck
    - unconvert
    - unparam
    - usestdlibvars
    - wastedassign
  settings:
    misspell:
      ignore-rules: [cancelled] # A log's status, as the API spells it.
    nolintlint:
      require-explanation: true
      require-specific: true
  exclusions:
    presets: [std-error-handling] # Closing a reader and printing to a terminal.
    rules:
      # Tests and the harnesses that drive them start processes, read their own files and hold made-up secrets.
      - path: (_test\.go|^e2e/|^bench/|test/)
        linters: [gosec]
formatters:
  enable: [gofmt, goimports]
  settings:
    goimports:
      local-prefixes: [github.com/hookline/hookline]
issues:
  max-issues-per-linter: 0
  max-same-issues: 0
