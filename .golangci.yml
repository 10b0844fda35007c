version: "2"

run:
  build-tags: [guest, daemons]
  timeout: 10m

linters:
  default: standard
  enable:
    - bodyclose
    - copyloopvar
    - depguard
    - durationcheck
    - errname
    - errorlint
    - exhaustive
    - gocheckcompilerdirectives
    - gocritic
    - intrange
    - makezero
    - misspell
    - modernize
    - nilerr
    - nilnesserr
    - nolintlint
    - reassign
    - recvcheck
    - revive
    - unconvert
    - unparam
    - usestdlibvars
    - wastedassign
  settings:
    exhaustive:
      default-signifies-exhaustive: true
    nolintlint:
      require-explanation: true
      require-specific: true
    errcheck:
      exclude-functions:
        - golang.org/x/sys/unix.Close
    # The layers, from the bottom. Each may import, of this module, only itself and those before it.
    depguard:
      rules:
        pod:
          list-mode: lax
          files: ["${base-path}/pod/**"]
          deny: &module [{pkg: github.com/evictd/evictd/, desc: it lies in a later layer}]
          allow:
            - github.com/evictd/evictd/pod
        leaves:
          files:
            - "${base-path}/internal/kernelfile/**"
            - "${base-path}/internal/dirtree/**"
            - "${base-path}/internal/jsonfile/**"
            - "${base-path}/internal/threads/**"
            - "${base-path}/internal/sleep/**"
            - "${base-path}/internal/trend/**"
            - "${base-path}/internal/logging/**"
            - "${base-path}/internal/logtail/**"
            - "${base-path}/internal/draw/**"
            - "${base-path}/internal/config/document/**"
            - "${base-path}/internal/config/quantity/**"
          deny: *module
        cgroups:
          list-mode: lax
          files: ["${base-path}/cgroups/**"]
          deny: *module
          allow:
            - github.com/evictd/evictd/internal/kernelfile
            - github.com/evictd/evictd/internal/dirtree
            - github.com/evictd/evictd/internal/jsonfile
            - github.com/evictd/evictd/pod
            - github.com/evictd/evictd/cgroups
        stats:
          list-mode: lax
          files: ["${base-path}/stats/**"]
          deny: *module
          allow:
            - github.com/evictd/evictd/internal/kernelfile
            - github.com/evictd/evictd/internal/dirtree
            - github.com/evictd/evictd/internal/jsonfile
            - github.com/evictd/evictd/pod
            - github.com/evictd/evictd/cgroups
            - github.com/evictd/evictd/internal/trend
            - github.com/evictd/evictd/stats
        eviction:
          list-mode: lax
          files: ["${base-path}/eviction/**"]
          deny: *module
          allow:
            - github.com/evictd/evictd/internal/kernelfile
            - github.com/evictd/evictd/internal/dirtree
            - github.com/evictd/evictd/internal/jsonfile
            - github.com/evictd/evictd/pod
            - github.com/evictd/evictd/cgroups
            - github.com/evictd/evictd/stats
            - github.com/evictd/evictd/internal/config/quantity
            - github.com/evictd/evictd/eviction
        admission:
          list-mode: lax
          files: ["${base-path}/admission/**"]
          deny: *module
          allow:
            - github.com/evictd/evictd/internal/kernelfile
            - github.com/evictd/evictd/internal/dirtree
            - github.com/evictd/evictd/internal/jsonfile
            - github.com/evictd/evictd/pod
            - github.com/evictd/evictd/cgroups
            - github.com/evictd/evictd/stats
            - github.com/evictd/evictd/eviction
            - github.com/evictd/evictd/admission
        parts:
          list-mode: lax
          files:
            - "${base-path}/internal/gc/**"
            - "${base-path}/internal/reserve/**"
            - "${base-path}/internal/quota/**"
            - "${base-path}/internal/manifest/**"
            - "${base-path}/internal/freezer/**"
            - "${base-path}/internal/oom/**"
          deny: *module
          allow:
            - github.com/evictd/evictd/internal/kernelfile
            - github.com/evictd/evictd/internal/dirtree
            - github.com/evictd/evictd/internal/jsonfile
            - github.com/evictd/evictd/pod
            - github.com/evictd/evictd/cgroups
            - github.com/evictd/evictd/stats
            - github.com/evictd/evictd/eviction
            - github.com/evictd/evictd/admission
            - github.com/evictd/evictd/internal/sleep
            - github.com/evictd/evictd/internal/config/document
            - github.com/evictd/evictd/internal/config/quantity
        runtime:
          list-mode: lax
          files: ["${base-path}/internal/runtime/**"]
          deny: *module
          allow:
            - github.com/evictd/evictd/internal/kernelfile
            - github.com/evictd/evictd/internal/dirtree
            - github.com/evictd/evictd/internal/jsonfile
            - github.com/evictd/evictd/pod
            - github.com/evictd/evictd/cgroups
            - github.com/evictd/evictd/stats
            - github.com/evictd/evictd/eviction
            - github.com/evictd/evictd/admission
            - github.com/evictd/evictd/internal/gc
            - github.com/evictd/evictd/internal/logtail
            - github.com/evictd/evictd/internal/sleep
            - github.com/evictd/evictd/internal/runtime
            - github.com/evictd/evictd/internal/config/document
            - github.com/evictd/evictd/internal/config/quantity
            - github.com/evictd/evictd/internal/manifest
        edges:
          list-mode: lax
          files: ["${base-path}/internal/config/**", "${base-path}/internal/journal/**", "${base-path}/internal/events/**", "${base-path}/internal/hooks/**", "${base-path}/internal/recording/**", "${base-path}/internal/api/**", "${base-path}/internal/metrics/**"]
          deny: *module
          allow:
            - github.com/evictd/evictd/internal/kernelfile
            - github.com/evictd/evictd/internal/dirtree
            - github.com/evictd/evictd/internal/jsonfile
            - github.com/evictd/evictd/pod
            - github.com/evictd/evictd/cgroups
            - github.com/evictd/evictd/stats
            - github.com/evictd/evictd/eviction
            - github.com/evictd/evictd/admission
            - github.com/evictd/evictd/internal/gc
            - github.com/evictd/evictd/internal/logtail
            - github.com/evictd/evictd/internal/runtime
            - github.com/evictd/evictd/internal/config
            - github.com/evictd/evictd/internal/quota
            - github.com/evictd/evictd/internal/events
            - github.com/evictd/evictd/internal/hooks
            - github.com/evictd/evictd/internal/journal
            - github.com/evictd/evictd/internal/api
            - github.com/evictd/evictd/internal/metrics
            - github.com/evictd/evictd/internal/recording
        agent:
          files: ["${base-path}/internal/agent/**"]
          deny: [{pkg: github.com/evictd/evictd/cmd, desc: it lies in a later layer}]
        shipped:
          files: ["$all", "!${base-path}/test/**"]
          deny: [{pkg: github.com/evictd/evictd/test, desc: the harness is not part of the product}]
        oracle:
          list-mode: lax
          files: ["${base-path}/test/simulator/oracle/**", "${base-path}/test/simulator/scenario/**"]
          deny: [{pkg: github.com/evictd/evictd/, desc: the oracle shares no code with the product}]
          allow: [github.com/evictd/evictd/test/simulator/scenario]
        pure:
          files: ["${base-path}/eviction/**", "${base-path}/admission/**", "!$test"]
          deny:
            - {pkg: log, desc: decisions are pure functions}
            - {pkg: math/rand, desc: decisions are pure functions}
            - {pkg: net, desc: decisions are pure functions}
            - {pkg: os, desc: decisions are pure functions}
            - {pkg: syscall, desc: decisions are pure functions}
  exclusions:
    presets: [common-false-positives, std-error-handling]
    rules:
      # Every layer is held to what the releases offered.
      - {path: /compat_test\.go$, linters: [depguard], text: evictd/test/compat}

formatters:
  enable: [gofmt, goimports]
  settings:
    goimports:
      local-prefixes: [github.com/evictd/evictd]

issues:
  max-issues-per-linter: 0
  max-same-issues: 0
