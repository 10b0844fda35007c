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
        - github.com/evictd/evictd/internal/sys/wait.Sleep
    # The layers, from the bottom. Each may import, of this module, only itself and those before it.
    depguard:
      rules:
        sys:
          list-mode: lax
          files: ["${base-path}/internal/sys/**"]
          deny: &module [{pkg: github.com/evictd/evictd/, desc: it lies in a later layer}]
          allow: [&sys github.com/evictd/evictd/internal/sys]
        pod:
          list-mode: lax
          files: ["${base-path}/pod/**"]
          deny: *module
          allow: [*sys, &pod github.com/evictd/evictd/pod]
        cgroups:
          list-mode: lax
          files: ["${base-path}/cgroups/**"]
          deny: *module
          allow: [*sys, *pod, &cgroups github.com/evictd/evictd/cgroups]
        stats:
          list-mode: lax
          files: ["${base-path}/stats/**"]
          deny: *module
          allow: [*sys, *pod, *cgroups, &stats github.com/evictd/evictd/stats]
        eviction:
          list-mode: lax
          files: ["${base-path}/eviction/**"]
          deny: *module
          allow: [*sys, *pod, *cgroups, *stats, &eviction github.com/evictd/evictd/eviction]
        admission:
          list-mode: lax
          files: ["${base-path}/admission/**"]
          deny: *module
          allow: [*sys, *pod, *cgroups, *stats, *eviction, &admission github.com/evictd/evictd/admission]
        plans:
          list-mode: lax
          files: ["${base-path}/internal/gc/**", "${base-path}/internal/manifest/**", "${base-path}/internal/report/**"]
          deny: *module
          allow: [*sys, *pod, *cgroups, *stats, *eviction, *admission, &gc github.com/evictd/evictd/internal/gc, &manifest github.com/evictd/evictd/internal/manifest, &report github.com/evictd/evictd/internal/report]
        runtime:
          list-mode: lax
          files: ["${base-path}/internal/runtime/**"]
          deny: *module
          allow: [*sys, *pod, *cgroups, *stats, *eviction, *admission, *gc, *manifest, *report, &runtime github.com/evictd/evictd/internal/runtime]
        edges:
          list-mode: lax
          files: ["${base-path}/internal/config/**", "${base-path}/internal/journal/**", "${base-path}/internal/recording/**", "${base-path}/internal/events/**", "${base-path}/internal/hooks/**", "${base-path}/internal/metrics/**", "${base-path}/internal/publisher/**"]
          deny: *module
          allow: [*sys, *pod, *cgroups, *stats, *eviction, *admission, *gc, *manifest, *report, *runtime, &config github.com/evictd/evictd/internal/config, &journal github.com/evictd/evictd/internal/journal, &recording github.com/evictd/evictd/internal/recording, &events github.com/evictd/evictd/internal/events, &hooks github.com/evictd/evictd/internal/hooks, &metrics github.com/evictd/evictd/internal/metrics, &publisher github.com/evictd/evictd/internal/publisher]
        monitor:
          list-mode: lax
          files: ["${base-path}/internal/monitor/**"]
          deny: *module
          allow: [*sys, *pod, *cgroups, *stats, *eviction, *admission, *gc, *manifest, *report, *runtime, *config, *journal, *recording, *events, *hooks, *metrics, *publisher, &monitor github.com/evictd/evictd/internal/monitor]
        evictor:
          list-mode: lax
          files: ["${base-path}/internal/evictor/**"]
          deny: *module
          allow: [*sys, *pod, *cgroups, *stats, *eviction, *admission, *gc, *manifest, *report, *runtime, *config, *journal, *recording, *events, *hooks, *metrics, *publisher, *monitor, &evictor github.com/evictd/evictd/internal/evictor]
        reclaim:
          list-mode: lax
          files: ["${base-path}/internal/reclaim/**"]
          deny: *module
          allow: [*sys, *pod, *cgroups, *stats, *eviction, *admission, *gc, *manifest, *report, *runtime, *config, *journal, *recording, *events, *hooks, *metrics, *publisher, *monitor, *evictor, &reclaim github.com/evictd/evictd/internal/reclaim]
        admit:
          list-mode: lax
          files: ["${base-path}/internal/admit/**"]
          deny: *module
          allow: [*sys, *pod, *cgroups, *stats, *eviction, *admission, *gc, *manifest, *report, *runtime, *config, *journal, *recording, *events, *hooks, *metrics, *publisher, *monitor, *evictor, *reclaim, &admit github.com/evictd/evictd/internal/admit]
        controller:
          list-mode: lax
          files: ["${base-path}/internal/controller/**"]
          deny: *module
          allow: [*sys, *pod, *cgroups, *stats, *eviction, *admission, *gc, *manifest, *report, *runtime, *config, *journal, *recording, *events, *hooks, *metrics, *publisher, *monitor, *evictor, *reclaim, *admit, &controller github.com/evictd/evictd/internal/controller]
        usage:
          list-mode: lax
          files: ["${base-path}/internal/usage/**"]
          deny: *module
          allow: [*sys, *pod, &usage github.com/evictd/evictd/internal/usage]
        inspect:
          list-mode: lax
          files: ["${base-path}/internal/inspect/**"]
          deny: *module
          allow: [*sys, *pod, *cgroups, *stats, *eviction, *admission, *gc, *manifest, *report, *runtime, *config, *journal, *recording, *events, *hooks, *metrics, *publisher, *monitor, *evictor, *reclaim, *admit, *controller, *usage, &inspect github.com/evictd/evictd/internal/inspect]
        api:
          list-mode: lax
          files: ["${base-path}/internal/api/**"]
          deny: *module
          allow: [*sys, *pod, *cgroups, *stats, *eviction, *admission, *gc, *manifest, *report, *runtime, *config, *journal, *recording, *events, *hooks, *metrics, *publisher, *monitor, *evictor, *reclaim, *admit, *controller, *usage, *inspect, &api github.com/evictd/evictd/internal/api]
        agent:
          list-mode: lax
          files: ["${base-path}/internal/agent/**"]
          deny: *module
          allow: [*sys, *pod, *cgroups, *stats, *eviction, *admission, *gc, *manifest, *report, *runtime, *config, *journal, *recording, *events, *hooks, *metrics, *publisher, *monitor, *evictor, *reclaim, *admit, *controller, *usage, *inspect, *api, &agent github.com/evictd/evictd/internal/agent]
        proposal:
          list-mode: lax
          files: ["${base-path}/internal/proposal/**"]
          deny: *module
          allow: [*sys, *pod, *cgroups, *stats, *eviction, *runtime, *config, *usage, &proposal github.com/evictd/evictd/internal/proposal]
        cluster:
          list-mode: lax
          files: ["${base-path}/internal/cluster/**"]
          deny: *module
          allow: [*sys, *pod, *eviction, *manifest, *report, *runtime, &cluster github.com/evictd/evictd/internal/cluster]
        job:
          list-mode: lax
          files: ["${base-path}/internal/job/**", "!$test"]
          deny: *module
          allow: [*sys, *pod, &job github.com/evictd/evictd/internal/job]
        cli:
          list-mode: lax
          files: ["${base-path}/internal/cli/**"]
          deny: *module
          allow: [*sys, *pod, *cgroups, *stats, *eviction, *admission, *gc, *manifest, *report, *runtime, *config, *journal, *recording, *events, *hooks, *metrics, *publisher, *monitor, *evictor, *reclaim, *admit, *controller, *usage, *inspect, *api, *agent, *proposal, *cluster, *job, &cli github.com/evictd/evictd/internal/cli]
        shipped:
          files: ["$all", "!${base-path}/test/**"]
          deny: [{pkg: github.com/evictd/evictd/test, desc: the harness is not part of the product}]
        release:
          files: ["$all", "!${base-path}/deploy/**", "!${base-path}/test/**"]
          deny:
            - {pkg: github.com/google/go-containerregistry, desc: it only builds releases}
            - {pkg: github.com/CycloneDX, desc: it only builds releases}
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
      # Unit tests may use the fake runtime, and every layer is held to what the releases offered.
      - {path: _test\.go$, linters: [depguard], text: evictd/test/fake}
      - {path: /compat_test\.go$, linters: [depguard], text: evictd/test/compat}

formatters:
  enable: [gofmt, goimports]
  settings:
    goimports:
      local-prefixes: [github.com/evictd/evictd]

issues:
  max-issues-per-linter: 0
  max-same-issues: 0
