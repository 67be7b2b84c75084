# Programs, image layers and clusters live under FISSILE_HOME.
export FISSILE_HOME ?= /var/tmp/fissile
export PATH := $(FISSILE_HOME)/tools/bin:$(PATH)
# `release`; `quick`, which is optimized less and builds sooner; or `dev`, which is not optimized.
export PROFILE ?= $(if $(filter demo,$(MAKECMDGOALS)),quick,release)

# The demo builds only the images that it runs.
IMAGES := $(if $(filter demo,$(MAKECMDGOALS)),fissile fissile-agent fissile-python,all)

SHELL := bash
.NOTPARALLEL:
.PHONY: help demo images deploy down bench link-order test test-long test-nodes soak lint unit-test test-images cli-installs released dev-build quick-build release-build generate

SCRIPTS := .cargo/configure-openssl .ci/run $(addprefix e2e/,bench/run cluster demo deploy link-order released test test-nodes testbed/brokers/start tools) e2e/testbed/*.sh images/build images/*.sh \
	environments/go-builder/build
PLATFORM := $(addprefix --package fissile-,operator router store state agent supervisor)
GENERATE_CRDS := cargo run --quiet --locked --bin generate-crds --
CRDS := config/helm/fissile/crds

help: ## List the targets
	@awk -F ':.*## ' '/^[a-z-]+:.*## / {printf "  make %-10s %s\n", $$1, $$2}' Makefile

demo: deploy ## Run a function on a local cluster
	@e2e/demo

images: $(PROFILE)-build ## Build the images into dist/images, with no Docker
	@e2e/tools images $(if $(filter all,$(IMAGES)),runtimes)
	@images/build $(IMAGES)

deploy: images ## Install or update Fissile on the local cluster
	@e2e/tools cluster
	@e2e/deploy

down: ## End the local cluster
	@e2e/cluster down

bench: deploy ## Measure the platform on the local cluster; BENCH=--help lists the choices
	@e2e/tools bench services
	e2e/bench/run $(BENCH)

link-order: images ## Find the functions that run, so that the next release build links them side by side
	@e2e/tools cluster bench callgrind
	e2e/link-order

test: lint unit-test test-images ## Run the linters, the unit tests and the cluster tests
	e2e/test

test-long: released test-images cli-installs ## Run the slow tests: an upgrade, a takeover, OLM, S3, large archives, long outages, three nodes
	@e2e/tools olm policy
	cargo test --locked --workspace --exclude fissile-e2e --lib --bins --tests -- --ignored
	e2e/test --ignored
	e2e/test-nodes --include-ignored

test-nodes: test-images ## Run the tests of lost nodes, drains and NetworkPolicy; TESTS takes filters
	@e2e/tools policy
	e2e/test-nodes $(TESTS)

soak: test-images ## Run random faults on three nodes; SOAK_SEED and SOAK_MINUTES choose which, and for how long
	@e2e/tools policy
	e2e/test-nodes --ignored soak

lint: dev-build ## Check formats, lints, dependencies and generated files
	@e2e/tools lint
	cargo fmt --all --check
	ruff format --check .
	ruff check .
	mypy
	npm run --silent --prefix environments/node lint
	npm run --silent --prefix console lint
	! gofmt -l environments/binary | grep .
	go vet -C environments/binary
	shellcheck --external-sources $(SCRIPTS)
	cargo deny --locked check bans licenses sources
	$(GENERATE_CRDS) --check $(CRDS)
	config/generate.py --check
	cargo clippy --locked --workspace --all-targets -- --deny warnings

unit-test: dev-build ## Run the tests that need no cluster
	@e2e/tools lint services
	pytest --quiet
	npm test --silent --prefix environments/node
	npm test --silent --prefix console
	go test -C environments/binary
	cargo test --locked --workspace --exclude fissile-e2e

generate: ## Rewrite the CRDs, all that derives from them and from the chart, and the console's bundle
	@e2e/tools compile lint
	$(GENERATE_CRDS) $(CRDS)
	config/generate.py
	npm run --silent --prefix console build
	cargo run --quiet --locked --bin fissile -- reference >docs/cli-reference.md

test-images: dev-build
	@e2e/tools images runtimes cluster services browser
	@PROFILE=dev images/build all

released:
	@e2e/tools compile
	e2e/released

cli-installs:
	cargo install --locked --force --target-dir target/install --root target/installed/path --path cli
	cargo install --locked --force --target-dir target/install --root target/installed/git --git "file://$(CURDIR)" fissile

# One build for everything: another choice of packages or targets would select other features, and build it all again.
dev-build:
	@e2e/tools compile
	cargo build --locked --workspace --all-targets

# It links the system's OpenSSL, does not optimize C libraries, and leaves out jemalloc.
# The cluster's tools and the Python image's layers are prepared while it compiles.
quick-build:
	@e2e/tools compile openssl
	{ e2e/tools images cluster && images/build python-layers; } & \
	OPENSSL_NO_VENDOR=1 OPENSSL_STATIC=1 CFLAGS='-O0 -g0' \
	cargo build --locked --profile quick --no-default-features $(PLATFORM); \
	built=$$?; wait $$! && exit $$built

release-build:
	@e2e/tools compile
	cargo build --locked --release $(PLATFORM) --package fissile --package fissile-bench-runtime
