# Each target installs the Debian packages that it needs.

export CGO_ENABLED = 0

DEMO_PACKAGES = gcc libc6-dev openmpi-bin libopenmpi-dev
MPI_PACKAGES = $(DEMO_PACKAGES) g++ gfortran mpich libmpich-dev
# Debian 13's python3-otf2 needs six, and does not say so.
TEST_PACKAGES = $(MPI_PACKAGES) python3-mpi4py binutils clang dwz \
	otf2-tools libotf2-trace-dev python3-otf2 python3-six eztrace protobuf-compiler chromium hwloc-nox linux-perf cmake pkg-config git groff-base
LINT_PACKAGES = $(MPI_PACKAGES) clang-format clang-tidy shellcheck pyflakes3 mypy
RELEASE_TEST_PACKAGES = gcc-aarch64-linux-gnu libc6-dev-arm64-cross qemu-user wine wine64 bash-completion
DUCKDB ?= $(HOME)/.cache/rankscope-test-duckdb
CONDA ?= $(HOME)/.cache/rankscope-test-mpis
SPARK ?= $(HOME)/.cache/rankscope-test-spark
RELEASE_TOOLS ?= $(HOME)/.cache/rankscope-release-compiler

# The tests on real jobs run alone: waiting ranks spin, and would starve the others.
GO_TEST = PATH="$$PATH:$(DUCKDB)/bin" go test -count 1
JOB_TESTS = ./internal/e2e
OTHER_TESTS = $$(go list ./... | grep -v '/e2e$$')

.PHONY: build dist web web-tools tools demo test test-all fuzz bench lint lint-web

build:
	go build -o build/rankscope .

# The packages of a release, in build/dist. VERSION and DIST_CC are optional: see docs/installing.md.
dist:
	@[ -n "$(DIST_CC)" ] || scripts/install-release-compiler "$(RELEASE_TOOLS)"
	go run ./internal/dist -version "$(VERSION)" -cc "$(or $(DIST_CC),$(RELEASE_TOOLS)/bin/x86_64-conda-linux-gnu-gcc)"

# The viewer's page is committed as built, so that building rankscope needs no Node.js.
WEB = internal/viewer/web

web: web-tools
	cd $(WEB) && npm run --silent build

web-tools:
	@command -v npm >/dev/null || scripts/install-packages nodejs npm
	cd $(WEB) && npm ci

demo: build
	@command -v mpicc >/dev/null || scripts/install-packages $(DEMO_PACKAGES) || true
	build/rankscope demo

# All that test and lint install, so that they can then run side by side.
tools: web-tools
	@scripts/install-packages $(TEST_PACKAGES) $(LINT_PACKAGES)

test:
	@scripts/install-packages $(TEST_PACKAGES)
	@scripts/install-duckdb "$(DUCKDB)"
	$(GO_TEST) $(OTHER_TESTS)
	$(GO_TEST) -timeout 20m $(JOB_TESTS)

test-all: dist
	@scripts/install-packages $(TEST_PACKAGES) $(RELEASE_TEST_PACKAGES) iproute2
	@scripts/install-duckdb "$(DUCKDB)"
	scripts/install-conda-mpis "$(CONDA)"
	scripts/install-spark "$(SPARK)"
	RANKSCOPE_TEST_DIST="$(CURDIR)/build/dist" RANKSCOPE_TEST_RELEASE_COMPILER="$(RELEASE_TOOLS)" \
		RANKSCOPE_TEST_CONDA="$(CONDA)" RANKSCOPE_TEST_SPARK="$(SPARK)" $(GO_TEST) -p 1 -timeout 90m ./...

FUZZTIME ?= 30s
fuzz:
	@set -e; grep -rHo '^func Fuzz[A-Za-z]*' internal | while IFS=': ' read -r file _ name; do \
		go test "./$$(dirname $$file)" -run '^$$' -fuzz "^$$name$$" -fuzztime $(FUZZTIME) -fuzzminimizetime 2x; done

bench: build
	@scripts/install-packages $(MPI_PACKAGES) lammps lammps-examples hpcc eztrace libotf2-trace-dev otf2-tools time linux-perf
	go run ./internal/bench $(BENCHFLAGS) build/rankscope

# These programs define the benchmarks, and are kept to the letter.
FORMATTED_C = $(filter-out bench/baseline.c bench/callcost.c bench/otf2_%.c internal/symbol/testdata/%, \
	$(shell find bench examples internal -name '*.c' -o -name '*.h' -o -name '*.cc'))
PROBE_FLAGS = -std=gnu11 -D_GNU_SOURCE -O2 -Wall -Wextra -Werror
SDK_INCLUDES = -I internal/sdk/files/include -idirafter internal/probe/c

lint-web: web-tools
	cd $(WEB) && npm run --silent lint && node build.js "$(CURDIR)/build/web"
	@diff -rq build/web $(WEB)/dist || { echo "$(WEB)/dist is out of date: run make web"; exit 1; }

lint: lint-web
	@scripts/install-packages $(LINT_PACKAGES)
	@unformatted=$$(gofmt -l *.go internal); [ -z "$$unformatted" ] || { echo "gofmt: $$unformatted"; exit 1; }
	go mod tidy -diff
	go vet ./...
	go tool staticcheck ./...
	shellcheck .ci/run scripts/* examples/job.slurm internal/e2e/testdata/docs/*.sh
	pyflakes3 examples internal
	@# `make test-all` checks the example against Spark's own types too.
	mypy --strict --ignore-missing-imports --cache-dir /dev/null examples
	@clang-format --dry-run --Werror $(FORMATTED_C)
	rm -rf build/probe && mkdir -p build/probe && go run ./internal/probe/writesources build/probe
	cd build/probe && gcc $(PROBE_FLAGS) -c *.c
	@# The analyser would spend many minutes on the generated wrappers, so it gets their handlers instead.
	ls build/probe/*.c build/probe/complete.h build/probe/transfer.h | grep -v gen.c | xargs -P 2 -I {} \
		clang-tidy --quiet {} -- -x c $(PROBE_FLAGS) -Wno-unused-function -Wno-pragma-once-outside-header -fno-caret-diagnostics
	gcc $(PROBE_FLAGS) -fsyntax-only $(SDK_INCLUDES) internal/sdk/c/*.c
	clang-tidy --quiet internal/sdk/c/*.c -- $(PROBE_FLAGS) $(SDK_INCLUDES) -fno-caret-diagnostics
	gfortran -std=f2018 -Wall -Wextra -Wno-unused-parameter -Werror -fsyntax-only -J build/probe \
		-I internal/sdk/files/include internal/sdk/fortran/*.f90
	mpicc.openmpi -Wall -Wextra -Werror -fsyntax-only -DROOM=0 -I internal/sdk/files/include $(filter-out bench/otf2_%,$(wildcard bench/*.c)) \
		examples/*.c internal/demo/solver/*.c internal/e2e/testdata/jobs/*.c internal/dist/testdata/job.c
