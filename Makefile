# Every module of the workspace. `./...` alone would stop at the root module's edge.
PACKAGES = github.com/hookline/hookline/...
LINT_VERSION = 2.12.2
LINT = bin/golangci-lint-$(LINT_VERSION)

.PHONY: help build demo test bench chaos dist check-deploy lint clean

help: ## List these targets
	@awk -F ':.*## ' '/^[a-z-]+:.*## / {printf "  make %-13s %s\n", $$1, $$2}' $(MAKEFILE_LIST)

build: ## Build bin/hookline
	GOWORK=off CGO_ENABLED=0 go build -o bin/hookline ./cmd/hookline

demo: build ## Run the server with sample receivers and traffic
	bin/hookline demo

# Without -count, Go would reuse the results of the suites that run the binary, whatever has changed in it.
TEST = RAPID_SEED=$${RAPID_SEED:-1} go test -vet=off -count 1 -p 3 -timeout 20m
# What runs side by side in the server, and the client. The other suites do one thing at a time, or drive a binary.
CONCURRENT = $(filter-out $(addprefix %/internal/,audit backup delivery filter),$(shell go list ./internal/... ./services/... ./client/...))

test: ## Run every test, with the race detector where there is a C compiler
	@$(TEST) $(RACE) $(CONCURRENT); raced=$$?; \
	CGO_ENABLED=0 E2E_RACE_FLAGS='$(RACE)' $(TEST) $(filter-out $(CONCURRENT),$(shell go list $(PACKAGES))) && exit $$raced

# SQLite is C, translated to Go. Watching its memory would take much of the tests' time, and none of it is Hookline's.
# Its driver must stay watched: the linker would use its unwatched copy of sync.Map everywhere, and report false races.
RACE = $(if $(filter 1,$(shell go env CGO_ENABLED)),-race -gcflags=modernc.org/sqlite/lib=-race=false)

bench: build ## Measure speed and memory, in about an hour; BENCH="-only rest -scale 0.2" narrows it
	go run ./bench $(BENCH)

PIECES = 1 2 3 4 5 6 7 8 9 10

chaos: $(addprefix chaos-,$(PIECES)) ## Break a cluster 1,000 times and cut the power 400 times; chaos-3 is one piece of ten
	go test ./e2e/chaos -run TestPowerCuts -count 1 -v -timeout 0 -cuts 200 $(CHAOS)

# The piece's number is its seed.
chaos-%:
	go test ./e2e/chaos -run TestChaos -count 1 -v -timeout 0 -seed $* -faults 100 -together 5 -events 100000 -webhooks 2000 -within 60s $(CHAOS)

VERSION ?= 0.0.0+$(shell git rev-parse --short HEAD)
NFPM_VERSION = v2.45.2
NFPM = bin/nfpm-$(NFPM_VERSION)

dist: $(NFPM) ## Build archives and .deb packages into dist/; VERSION=1.2.3 names them
	VERSION=$(VERSION) NFPM=$(NFPM) deploy/dist.sh

$(NFPM):
	GOWORK=off GOBIN=$(CURDIR)/bin go install github.com/goreleaser/nfpm/v2/cmd/nfpm@$(NFPM_VERSION)
	mv bin/nfpm $@

check-deploy: ## Check deploy/; needs docker-compose, helm, systemd-analyze and promtool
	deploy/check.sh

# Without cgo, as the binary is built, so that both share what is compiled.
lint: export CGO_ENABLED = 0
# Cached findings keep the paths of the checkout that made them. In another, the rules by path would not match.
lint: export GOLANGCI_LINT_CACHE = $(CURDIR)/bin/lint-cache
lint: $(LINT) ## Run golangci-lint and go vet on all code
	go vet $(PACKAGES)
	$(LINT) run $(addsuffix /...,$(shell go list -m -f '{{.Dir}}'))

# conda-forge's build saves compiling it.
$(LINT):
ifneq ($(shell command -v micromamba),)
	micromamba create -q -y -p $(CURDIR)/bin/conda -c conda-forge --override-channels golangci-lint=$(LINT_VERSION)
	cp bin/conda/bin/golangci-lint $@
else
	GOWORK=off GOBIN=$(CURDIR)/bin go install github.com/golangci/golangci-lint/v2/cmd/golangci-lint@v$(LINT_VERSION)
	mv bin/golangci-lint $@
endif

clean: ## Remove what was built
	rm -rf bin dist
