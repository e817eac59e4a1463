version: "2"
linters:
  default: standard
  enable:
    - bodyclose
    - copyloopvar
    - durationcheck
    - errorlint
    - lll
    - misspell
    - nilnesserr
    - rowserrcheck
    - unconvert
    - usestdlibvars
    - wastedassign
  settings:
    lll: {line-length: 120, tab-width: 4}
    misspell:
      ignore-rules: [noteable, mosquitto] # as GitLab and the MQTT broker spell them
  exclusions:
    presets:
      - std-error-handling
issues:
  max-issues-per-linter: 0
  max-same-issues: 0
formatters:
  enable:
    - gofmt
