version: "2"

run:
  timeout: 30m
  build-tags: [peers]

linters:
  default: standard
  enable:
    - copyloopvar
    - depguard
    - durationcheck
    - errorlint
    - forbidigo
    - ginkgolinter
    - gochecknoglobals
    - gochecknoinits
    - gocritic
    - gocyclo
    - misspell
    - nolintlint
    - revive
    - unconvert
    - unparam
    - wastedassign
  settings:
    depguard:
      # Imports point one way: docs/architecture.md has the picture.
      rules:
        engine:
          files: ["**/engine/**", "!**/engine/internal/scenariotest/**", "!$test"]
          deny:
            - {pkg: github.com/towtank/towtank/fakes, desc: the engine does not know where it runs}
            - {pkg: github.com/towtank/towtank/backends, desc: the engine does not know where it runs}
            - {pkg: github.com/towtank/towtank/scenarios, desc: the engine does not know where it runs}
            - {pkg: github.com/towtank/towtank/reports, desc: the engine does not know where it runs}
            - {pkg: math/rand, desc: use Env.Rand}
            - {pkg: crypto/rand, desc: use Env.Rand}
            - {pkg: github.com/google/uuid, desc: use Env.Rand}
            - {pkg: k8s.io/apimachinery/pkg/util/rand, desc: use Env.Rand}
            - {pkg: k8s.io/apimachinery/pkg/util/uuid, desc: use Env.Rand}
            - {pkg: k8s.io/apimachinery/pkg/util/wait, desc: it waits on real time; return RequeueAfter}
            - {pkg: k8s.io/client-go/util/retry, desc: it waits on real time; return the error}
            - {pkg: golang.org/x/sync, desc: use Env.Parallel}
        program:
          files: ["!$test"]
          deny:
            - {pkg: sigs.k8s.io/controller-runtime/pkg/envtest, desc: it panics at the start of a program that has no writable folder}
        core:
          files: ["**/engine/*.go", "**/engine/api/**", "**/engine/internal/membership/**", "**/engine/internal/reconciler/**", "**/engine/internal/consistency/**", "**/engine/cloud/*.go", "!$test"]
          deny:
            - {pkg: github.com/aws, desc: only ports and controllers import a cloud SDK}
            - {pkg: cloud.google.com, desc: only ports and controllers import a cloud SDK}
        fakes:
          files: ["**/fakes/**", "!$test"]
          deny:
            - {pkg: github.com/towtank/towtank/engine/targetgroup, desc: "take the engine's ports and types, never a controller"}
            - {pkg: github.com/towtank/towtank/engine/eni, desc: "take the engine's ports and types, never a controller"}
            - {pkg: github.com/towtank/towtank/engine/lattice, desc: "take the engine's ports and types, never a controller"}
            - {pkg: github.com/towtank/towtank/engine/neg, desc: "take the engine's ports and types, never a controller"}
            - {pkg: github.com/towtank/towtank/engine/internal/membership, desc: "take the engine's ports and types, never a controller"}
            - {pkg: github.com/towtank/towtank/engine/setup, desc: "take the engine's ports and types, never a controller"}
            - {pkg: github.com/towtank/towtank/backends, desc: fakes and backends do not know each other}
            - {pkg: github.com/towtank/towtank/scenarios, desc: scenarios put the fakes together}
            - {pkg: github.com/towtank/towtank/reports, desc: reports only read results}
        backends:
          files: ["**/backends/**", "!$test"]
          deny:
            - {pkg: github.com/towtank/towtank/engine/targetgroup, desc: "take the engine's ports and types, never a controller"}
            - {pkg: github.com/towtank/towtank/engine/eni, desc: "take the engine's ports and types, never a controller"}
            - {pkg: github.com/towtank/towtank/engine/lattice, desc: "take the engine's ports and types, never a controller"}
            - {pkg: github.com/towtank/towtank/engine/neg, desc: "take the engine's ports and types, never a controller"}
            - {pkg: github.com/towtank/towtank/engine/internal/membership, desc: "take the engine's ports and types, never a controller"}
            - {pkg: github.com/towtank/towtank/engine/setup, desc: "take the engine's ports and types, never a controller"}
            - {pkg: github.com/towtank/towtank/fakes, desc: fakes and backends do not know each other}
            - {pkg: github.com/towtank/towtank/scenarios, desc: scenarios put the parts together}
            - {pkg: github.com/towtank/towtank/reports, desc: reports only read results}
        invariants:
          files: ["**/scenarios/internal/check/**", "**/scenarios/internal/domains/*/invariants/**"]
          deny:
            - {pkg: github.com/towtank/towtank/engine/targetgroup, desc: the checks share no logic with the controllers}
            - {pkg: github.com/towtank/towtank/engine/internal/membership, desc: the checks share no logic with the controllers}
            - {pkg: github.com/towtank/towtank/engine/eni, desc: the checks share no logic with the controllers}
            - {pkg: github.com/towtank/towtank/engine/lattice, desc: the checks share no logic with the controllers}
            - {pkg: github.com/towtank/towtank/engine/neg, desc: the checks share no logic with the controllers}
        scenarios:
          files: ["**/scenarios/**", "!$test"]
          deny:
            - {pkg: github.com/towtank/towtank/reports, desc: reports read results}
    forbidigo:
      analyze-types: true
      forbid:
        - pattern: ^time\.(Now|Since|Until|Sleep|After|AfterFunc|Tick|NewTimer|NewTicker)$
          msg: take the time from Env or the kernel
        - pattern: ^v1\.Now(Micro)?$
          msg: use Env.Timestamp
        - pattern: ^context\.With(Timeout|Deadline)(Cause)?$
          msg: timeouts belong to the backends' HTTP clients
        - pattern: ^rand\.(N|Int|Uint|Float|Perm|Shuffle|String|Read|Norm|Exp)(32|64|n|N|32N|64N|31n?|63n?|Float64)?$
          msg: take randomness from Env or the kernel
        - pattern: \.New\w+Waiter$
          msg: SDK waiters use real time; return RequeueAfter
    gocyclo:
      min-complexity: 25
    misspell:
      ignore-rules: [spelt, misspelt]
    nolintlint:
      require-explanation: true
      require-specific: true
    revive:
      rules:
        - name: context-as-argument
        - name: error-return
        - name: error-strings
        - name: exported
        - name: package-comments
        - name: receiver-naming
        - name: unreachable-code
        - name: unused-parameter
        - name: var-naming
    staticcheck:
      dot-import-whitelist: [github.com/onsi/ginkgo/v2, github.com/onsi/gomega]
  exclusions:
    generated: strict
    rules:
      # The determinism rules are for what runs under simulation.
      - path-except: ^(engine|fakes|scenarios/internal)/
        linters: [forbidigo]
      - path: ^scenarios/internal/live/
        linters: [forbidigo]
      - path-except: ^engine/
        linters: [gochecknoglobals]
      - path: _test\.go$
        linters: [forbidigo, gochecknoglobals]
      # Clusters still serve Endpoints, and --enable-endpoint-slices=false reads them.
      - text: 'SA1019: corev1\.Endpoint(s|Subset|sList) is deprecated'
        linters: [staticcheck]
      # Alerts and dashboards select core events by their source, which the newer recorder drops.
      - text: 'SA1019: .*GetEventRecorderFor is deprecated'
        linters: [staticcheck]
      # A record's type has the name that scenarios give its kind, such as LatticeService.
      - path: ^scenarios/internal/domains/lattice/records
        text: type name will be used as lattice\.Lattice
        linters: [revive]
      # A fake's methods have the SDK's names.
      - text: method (Assign|Unassign)PrivateIpAddresses should be
        linters: [revive, staticcheck]

formatters:
  enable: [gofmt, goimports]
  settings:
    goimports:
      local-prefixes: [github.com/towtank/towtank]

issues:
  max-issues-per-linter: 0
  max-same-issues: 0
