GOLANGCI_VERSION := v2.14.0
PYTHON_TOOLS := ruff==0.17.8 mypy==2.5.0 numpy==2.0.2
DUCKDB_VERSION := 2.0.1
PYSPARK_VERSION := 4.3.0

TOOLS := $(CURDIR)/.tools
GOLANGCI := $(TOOLS)/golangci-lint-$(GOLANGCI_VERSION)/golangci-lint
VENV := $(TOOLS)/venv
DUCKDB := $(TOOLS)/duckdb/installed-$(DUCKDB_VERSION)
SPARK := $(TOOLS)/spark/installed-$(PYSPARK_VERSION)

export CGO_ENABLED := 0

.PHONY: test-tools lint-tools gpu-check test-runtimes test-setup test-offline test-page test-spark bench bench-ranks bench-gap bench-programs bench-tune bench-hta test race fuzz lint cross dist

# test installs what the tests need, and runs them.
test: test-tools
	go test -timeout 18m ./...

# test-tools installs TensorFlow for Python and Java, ONNX Runtime, DuckDB, axe-core and the example services.
test-tools: $(DUCKDB)
	go run ./cmd/tracegap setup
	examples/embedding/setup.sh
	scripts/browser_tools.sh

# test-runtimes installs PyTorch and TVM too (3.3 GB), and runs their live tests.
test-runtimes:
	go run ./cmd/tracegap setup python torch tvm
	TRACEGAP_TEST_RUNTIMES=1 go test ./capture -count=1 -timeout 30m -v -run Heavy
	TRACEGAP_TEST_RUNTIMES=1 go test ./cmd/tracegap -count=1 -v -run '(PlantedWork|OwnProfiler|SettingsReach)/torch'

# test-setup fetches a C compiler, pip and a Python, as set-up does on a machine
# that lacks them (0.2 GB), and makes small kits for other hosts. It comes after test or setup.
test-setup:
	TRACEGAP_TEST_SETUP=1 go test ./capture/internal/install ./cmd/tracegap -count=1 -v -run 'Fetched|DownloadedKit'

# test-offline builds a release and a kit of the default runtimes (0.9 GB), and runs
# compare and record from those with no network and no compiler. It needs a JDK and Maven.
test-offline:
	TRACEGAP_TEST_OFFLINE=1 go test ./internal/dist -count=1 -timeout 30m -v -run Archive/Offline

# test-page runs every browser test at every width, in both themes.
test-page:
	scripts/browser_tools.sh
	go test ./report -count=1 -timeout 30m -run InBrowser -every-screen

# test-spark installs Spark (0.5 GB), runs the recipe of docs/parquet.md in local
# mode, and checks its answers against DuckDB's. It needs Java 17 or later.
test-spark: $(DUCKDB) $(SPARK)
	TRACEGAP_TEST_SPARK=1 go test ./cmd/tracegap -count=1 -v -run Spark

# gpu-check plants known causes on a GPU, and fails unless each is attributed
# rightly; see docs/gpu.md. TRACEGAP names a binary that is already built.
gpu-check:
	$(if $(TRACEGAP),,go build -o $(TOOLS)/tracegap ./cmd/tracegap)
	python3 scripts/gpu_check.py $(or $(TRACEGAP),$(TOOLS)/tracegap) $(if $(PYTHON),--python $(PYTHON)) $(FLAGS)

# race leaves out live captures and long simulations. It needs a C compiler.
race:
	CGO_ENABLED=1 go test -race -short -timeout 30m ./...

# fuzz runs each fuzz target in turn, for FUZZTIME. Their seeds run in every test.
# Minimising each new input would take most of the time, so it gets one try.
FUZZTIME ?= 5m
fuzz:
	git grep -o '^func Fuzz\w*' -- '*_test.go' | sed 's/:func / /' | while read -r file target; do \
		go test -run '^$$' -fuzz "^$$target\$$" -fuzztime $(FUZZTIME) -fuzzminimizetime 1x "./$$(dirname "$$file")" || exit; \
	done

# dist builds the release archives into dist/. TARGETS=linux/amd64 builds one.
# Those for Linux carry the C libraries, so it fetches zig (0.1 GB) into tracegap's cache.
dist:
	rm -rf dist
	go run ./internal/dist $(TARGETS)

# bench times the whole process on synthetic traces; see docs/benchmarks.md.
# BASELINE=path/to/tracegap times that binary in turns with this one, and prints
# the ratios. RUNS is the number of runs of each command.
SUITES := speed json scale replay
BENCH_PYTHON := python3
bench:
	go build -o $(TOOLS)/tracegap ./cmd/tracegap
	go run ./internal/bench -tracegap $(TOOLS)/tracegap -python $(BENCH_PYTHON) \
		$(if $(BASELINE),-baseline "$(BASELINE)") $(if $(RUNS),-runs $(RUNS)) $(SUITES)

# bench-gap measures how well compare measures, in about half an hour on a quiet machine.
bench-gap:
	go test ./cmd/tracegap -run '^$$' -bench '^BenchmarkGap' -benchtime 1x -timeout 2h -v

# bench-programs measures how well a program's own lines are found, and at what cost, in about 20 minutes.
bench-programs:
	go test ./cmd/tracegap -run '^$$' -bench '^BenchmarkPrograms' -benchtime 1x -timeout 2h -v

# bench-tune checks the savings that tune claims, in about seven minutes.
bench-tune:
	go test ./cmd/tracegap -run '^$$' -bench '^BenchmarkTune' -benchtime 1x -timeout 2h -v

# bench-ranks measures how the time and memory of analyze --ranks grow with the ranks, in under a minute.
bench-ranks:
	go test ./cmd/tracegap -run '^$$' -bench '^BenchmarkRanks' -benchtime 1x

# bench-hta times it beside Holistic Trace Analysis.
bench-hta:
	python3 -m venv $(TOOLS)/hta
	$(TOOLS)/hta/bin/pip install --quiet HolisticTraceAnalysis==0.5.0
	$(MAKE) bench SUITES=hta BENCH_PYTHON=$(TOOLS)/hta/bin/python

# cross checks that everything builds for the other systems. It compiles sooner without optimising.
SYSTEMS := darwin/arm64 windows/amd64
cross:
	for system in $(SYSTEMS); do GOOS=$${system%/*} GOARCH=$${system#*/} go build -gcflags='all=-N -l' ./... || exit; done

# lint takes the Java jars that test installs, so it comes after that.
lint: lint-tools
	! gofmt -l $$(git ls-files '*.go') | grep .
	go mod tidy -diff
	go vet ./...
	$(GOLANGCI) run
	cd examples/embedding/go && export CGO_ENABLED=1 && go mod tidy -diff && go vet . && $(GOLANGCI) run
	$(VENV)/bin/ruff check .
	$(VENV)/bin/ruff format --check .
	$(VENV)/bin/mypy $$(git ls-files '*.py' ':!*/testdata/*')
	$(CC) -std=gnu11 -O2 -Wall -Wextra -Werror -shared -fPIC -o $(TOOLS)/record.so capture/internal/preload/c/*.c
	$(CC) -std=gnu11 -O2 -Wall -Wextra -Werror -shared -fPIC -o $(TOOLS)/probe.so capture/internal/probe/c/*.c
	$(CC) -std=gnu11 -O2 -Wall -Wextra -Werror -shared -fPIC -o $(TOOLS)/cupti.so capture/internal/inject/c/*.c
	javac -Xlint:all,-path,-classfile -Werror --release 11 -proc:none -d $(TOOLS)/classes \
		-cp "examples/embedding/build/onnxruntime.jar:$$(go run ./cmd/tracegap doctor | sed -n 's/^java  *ok  *//p')" $$(git ls-files '*.java')

lint-tools: $(GOLANGCI) $(VENV)/installed

$(GOLANGCI):
	GOBIN=$(@D) go install github.com/golangci/golangci-lint/v2/cmd/golangci-lint@$(GOLANGCI_VERSION)

$(DUCKDB):
	python3 -m venv $(@D)
	$(@D)/bin/pip install --quiet duckdb==$(DUCKDB_VERSION)
	touch $@

$(SPARK):
	python3 -m venv $(@D)
	$(@D)/bin/pip install --quiet pyspark==$(PYSPARK_VERSION)
	touch $@

$(VENV)/installed: Makefile
	python3 -m venv $(VENV)
	$(VENV)/bin/pip install --quiet $(PYTHON_TOOLS)
	touch $@
