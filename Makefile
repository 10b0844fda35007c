VERSION ?= $(shell git describe --tags --always --abbrev=7 --dirty 2>/dev/null || echo dev)
GOLANGCI_LINT ?= $(firstword $(wildcard .cache/golangci-lint/bin/golangci-lint) golangci-lint)
# These leave out gRPC's trace pages, whose templates make the linker keep every method, and NRI's WebAssembly host.
TAGS := grpcnotrace,nri_no_wasm

.PHONY: build package run test test-vm soak lint bench demo clean

build:
	CGO_ENABLED=0 go build -trimpath -tags $(TAGS) -ldflags '-s -w -X main.version=$(VERSION)' -o bin/evictd ./cmd/evictd

package:
	rm -rf dist
	deploy/packaging/build '$(VERSION)' dist
	cd dist && sha256sum evictd* >SHA256SUMS

.PHONY: release check-release
release:
	rm -rf dist
	deploy/release/build '$(VERSION)' dist

check-release:
	test/tools helm
	deploy/release/check

# The packer runs here, whatever GOARCH the agent is built for.
.PHONY: image
image: build
	GOARCH= go run ./deploy/image -name '$(or $(IMAGE),localhost/evictd:latest)' -version '$(VERSION)' bin/evictd bin/evictd-image.tar

# The chart's schema, and deploy/kubernetes from the chart.
.PHONY: manifests
manifests:
	test/tools helm
	go run ./deploy/manifests -helm .cache/tools/bin/helm

# The table of settings in docs/configuration.md, from internal/config/table.go.
.PHONY: settings-reference
settings-reference:
	go test -count=1 -run '^TestSettingsReferenceIsCurrent$$' ./internal/config -update-reference

run: build
	bin/evictd $(ARGS)

# No cached results, as Go cannot see that the node tests depend on the programs they build.
# Two packages at a time, as those tests race the agent against the kernel.
test:
	test/delegate go test -race -count=1 -p 2 -timeout 15m $(if $(RUN),-run "$$RUN") $(or $(PACKAGES),./...)

# Two tests of the engines at a time, however many processors there are: each fills a node's memory or disk.
.PHONY: test-node
test-node:
	test/tools
	test/delegate go test -race -count=1 -p 2 -parallel 2 -timeout 20m -tags daemons $(if $(RUN),-run "$$RUN") $(or $(PACKAGES),./test/daemons ./test/containers ./test/cluster ./deploy/manifests)

test-vm:
	test/vm/run

.PHONY: test-platforms
test-platforms:
	test/platforms/run

soak:
	EVICTD_SOAK=1 test/delegate go test -count=1 -v -timeout 3h -run '^TestSoak' ./test

# A cache for this checkout alone: cached findings name the files of the one that made them.
lint:
	GOLANGCI_LINT_CACHE=$(CURDIR)/.cache/lint $(GOLANGCI_LINT) run ./...

.PHONY: apidiff
apidiff:
	test/compat/apidiff

bench:
	test/tools containerd debian docker29 kubernetes postgres earlyoom
	test/delegate go run ./test/bench $(ARGS)

.PHONY: score
score:
	test/tools containerd debian docker29 helm kubernetes postgres earlyoom java redis
	test/delegate go run ./test/score $(ARGS)

.PHONY: simulate
simulate:
	go run ./test/simulator $(ARGS)

demo:
	test/delegate go run ./test/demo $(ARGS)

clean:
	rm -rf bin dist

# Unexpanded, so that a regular expression keeps its dollar signs.
override RUN := $(value RUN)
export RUN
