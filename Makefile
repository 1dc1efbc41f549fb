# `make` alone lists the targets. The scripts in hack/ fetch the programs that they need.

.DEFAULT_GOAL := help
.NOTPARALLEL:
.PHONY: bench bench-cluster bench-planner simulation chaos dist publish test-release test-upgrade
.PHONY: help demo test test-unit test-properties test-e2e test-page test-hadoop bench-hadoop bench-lookup bench-pods e2e lint generate image

help: ## List the targets
	@awk -F ':.*## ' '/^[a-z0-9-]+:.*## / { printf "  %-14s %s\n", $$1, $$2 }' $(MAKEFILE_LIST)

demo: ## Book GPUs on a throwaway control plane; STAY=1 keeps it up to play with
	@hack/demo.sh $(if $(STAY),--stay)

test: test-unit test-e2e ## Run the tests that need no cluster, then those on a control plane

test-unit: ## Run the tests that need no cluster
	cargo test --locked

test-properties: ## Run the property tests with many more cases
	CASES=2000 SEEDS=60 cargo test --locked --lib

test-e2e: ## Run tests/e2e on throwaway control planes, or on the cluster CONTEXT=name
	hack/e2e.sh $(if $(LAYCAN_E2E_CONTEXT),context,local)

test-page: ## Run the calendar page in Chromium; SCREENSHOTS=docs keeps its picture
	hack/e2e.sh browser

test-hadoop: ## Run tests/hadoop on real ResourceManagers; RECORD=1 saves their answers
	hadoop=$$(hack/hadoop.sh) && LAYCAN_HADOOP=$$hadoop \
		cargo test --locked --test hadoop -- --test-threads=2 $(FILTER)

test-release: ## Publish a release to a registry on loopback, and take it back
	hack/test-release.sh

test-upgrade: ## Upgrade a live install of the revision FROM, and roll it back; as root
	hack/test-upgrade.sh $(or $(FROM),fa57261)

simulation: ## Simulate faults from SEEDS=100000 seeds, or replay SEED=n; PROFILE=dev builds sooner
	SEEDS=$(or $(SEEDS),100000) cargo test --locked --profile $(or $(PROFILE),release) \
		--test simulation -- --nocapture no_seed

chaos: ## Inflict faults on real replicas and a real API server for MINUTES=30
	CHAOS_MINUTES=$(or $(MINUTES),30) cargo test --locked --test e2e -- --nocapture no_fault_breaks

bench: bench-cluster bench-planner bench-hadoop ## Print the figures of docs/performance.md

bench-cluster: ## Time a real API server with and without laycan; ONLY=2000, 20000, jobs, flood, large or costly
	@cargo bench --quiet --locked --bench cluster -- $(ONLY)

bench-planner: ## Time the planner alone; ONLY=scale, waiting, nodes, packing, costly or search
	@cargo bench --quiet --locked --bench planner -- $(ONLY)

bench-hadoop: ## Time admission beside Hadoop's planner; PROFILE=dev builds sooner
	hadoop=$$(hack/hadoop.sh 3.4.1) && LAYCAN_HADOOP=$$hadoop \
		cargo bench --locked --bench hadoop $(if $(PROFILE),--profile $(PROFILE))

bench-lookup: ## Measure what laycan adds to a ResourceManager; PROFILE=dev builds sooner
	hadoop=$$(hack/hadoop.sh 3.4.1) && LAYCAN_HADOOP=$$hadoop \
		cargo bench --locked --bench lookup $(if $(PROFILE),--profile $(PROFILE))

bench-pods: ## Measure on-time starts with the real scheduler, and the memory of 50,000 pods
	cargo test --locked --lib -- --ignored --nocapture fifty_thousand_pods
	cargo test --locked --lib -- --ignored --nocapture cycle_with_a_backlog
	cargo test --locked --test e2e -- --ignored --nocapture --test-threads=1 pods::
	cargo test --locked --test e2e -- --include-ignored --nocapture accounting::

# Only from the command line: a CONTEXT in the environment may be meant for something else.
ifeq ($(origin CONTEXT),command line)
export LAYCAN_E2E_CONTEXT := $(CONTEXT)
endif

ON := $(if $(shell command -v kind),kind,kubelet)
e2e: ## Install the image from deploy/ and run tests/e2e; ON=kind, or ON=kubelet as root
	hack/e2e.sh $(ON)

lint: ## Check formatting, lints, the chart, the alerts, and that deploy/ is current
	cargo fmt --check
	cargo clippy --locked --all-targets -- -D warnings
	cargo clippy --locked --test '*' -- -D warnings
	RUSTDOCFLAGS='-D warnings' cargo doc --locked --no-deps --lib
	hack/lint.sh
	hack/page/lint.sh

generate: ## Rewrite crds/ and docs/reference.md from the Rust types, and deploy/install.yaml from the chart
	UPDATE=1 cargo test --locked --test cli -- crds reference
	hack/generate.sh

image: ## Build target/laycan-image.tar with no container engine (Linux); IMAGE=name:tag
	hack/image.sh target/laycan-image.tar $(IMAGE)

dist: ## Put this machine's binary, and on Linux its image, into target/dist
	hack/release.sh build

publish: ## Add the manifests to target/dist, and push the images and the chart to REGISTRY
	hack/release.sh package
	hack/release.sh push
