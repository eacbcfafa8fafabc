version: "2"
linters:
  default: standard
  enable:
    - bodyclose
    - copyloopvar
    - depguard
    - durationcheck
    - errorlint
    - misspell
    - nolintlint
    - unconvert
    - usestdlibvars
    - wastedassign
  settings:
    # Imports run one way: the lab and the commands, then peer and rendezvous,
    # then their own parts, then internal, tiers and predict. Tests may look up.
    depguard:
      rules:
        peer:
          files: ["${config-path}/peer/**", "!${config-path}/peer/peertest/**", "!$test"]
          deny:
            - {pkg: github.com/throngnet/throng/rendezvous, desc: the two ends share code only through internal}
            - {pkg: github.com/throngnet/throng/peer/peertest, desc: the harness builds on the product}
        rendezvous:
          files: ["${config-path}/rendezvous/**", "!$test"]
          deny:
            - {pkg: github.com/throngnet/throng/peer, desc: the two ends share code only through internal}
        parts:
          files: ["${config-path}/{peer,rendezvous}/internal/**", "!$test"]
          deny:
            - {pkg: github.com/throngnet/throng/peer$, desc: a part does not know the whole}
            - {pkg: github.com/throngnet/throng/rendezvous$, desc: a part does not know the whole}
        shared:
          files: ["${config-path}/{internal,tiers,predict}/**", "!${config-path}/internal/lab/**", "!$test"]
          deny:
            - {pkg: github.com/throngnet/throng/peer, desc: shared code does not know either end}
            - {pkg: github.com/throngnet/throng/rendezvous, desc: shared code does not know either end}
        product:
          files:
            - ${config-path}/{peer,rendezvous,internal,tiers,predict}/**
            - "!${config-path}/{internal/lab,peer/peertest}/**"
            - "!$test"
          deny:
            - {pkg: github.com/throngnet/throng/internal/lab, desc: the lab builds on the product}
            - {pkg: github.com/throngnet/throng/cmd, desc: the commands build on the product}
        example:
          files: ["${config-path}/cmd/snake/**", "!$test"]
          deny:
            - {pkg: github.com/throngnet/throng/internal, desc: the example uses only what any game can}
        # What a game links: peer and all that it may import.
        game:
          files:
            - ${config-path}/{peer,internal,tiers,predict}/**
            - "!${config-path}/{internal/lab,peer/peertest}/**"
            - "!$test"
          deny:
            - {pkg: github.com/hashicorp/memberlist, desc: a game must not link it}
            - {pkg: github.com/prometheus, desc: a game must not link it}
            - {pkg: github.com/spf13/cobra, desc: a game must not link it}
  exclusions:
    presets:
      - std-error-handling
formatters:
  enable:
    - gofmt
issues:
  max-issues-per-linter: 0
  max-same-issues: 0
