version: "2"
linters:
  default: standard
  enable:
    - errorlint
    - revive
    - unconvert
  settings:
    errcheck:
      exclude-functions:
        - fmt.Fprint
        - fmt.Fprintf
        - fmt.Fprintln
    errorlint:
      comparison: false # io.EOF and its kin are compared by identity
    revive:
      rules:
        - name: exported
        - name: package-comments
        - name: context-as-argument
        - name: error-return
        - name: indent-error-flow
        - name: receiver-naming
    staticcheck:
      checks: [all, -ST1003, -QF1008] # ST1003: protocol constants keep their RFC spelling
  exclusions:
    generated: disable # generated code is linted like the rest
    presets:
      - std-error-handling
issues:
  max-issues-per-linter: 0
  max-same-issues: 0
run:
  allow-parallel-runners: true
formatters:
  enable:
    - gofmt
