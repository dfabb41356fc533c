# The steps of .ci/run, which runs them side by side. Those with the longest way to go come first.
#
# Compiling is most of the time, so all steps share one unoptimized build, which also checks for overflow.
# Only the site is built as it ships.

SHELL := bash
.SHELLFLAGS := -euo pipefail -c
# Cargo counts its own jobs.
unexport MAKEFLAGS MFLAGS
export PATH := $(CURDIR)/target/venv/bin:$(PATH)
export CARGO_INCREMENTAL := 0
export CARGO_PROFILE_DEV_DEBUG := 0
export PIP_COMPILE := false

binary := $(CURDIR)/target/debug/onnx-shapes
# The same packages each time, or their dependencies would get other features and be built again.
packages := --workspace --exclude onnx-shapes-bindings --locked
checks := site test rewrites conversions yardstick fuzzer wheel page lint schemas lint-python lint-scripts

.PHONY: all $(checks) build build-site venv chromium
# The verdicts have limits on their time, so they come when nothing else runs.
all: build-site build $(checks)
	.ci/yardstick $(binary) verdicts
	@echo "All steps passed."

build:
	cargo test $(packages) --no-run

build-site:
	.ci/with-wasm web/build

venv:
	python3 -m venv target/venv
	pip install --quiet -r tools/requirements.txt

chromium:
	.ci/chromium

test: build
	cargo test $(packages)

lint: build
	cargo fmt --all --check
	cargo clippy $(packages) --all-targets -- -D warnings
	cargo clippy $(packages) --all-features --lib --bench stages --examples -- -D warnings

lint-python: venv
	ruff check .
	ruff format --check .
	mypy --config-file tools/mypy.ini -p tools

# The site's scripts are checked against the types of the built module.
lint-scripts: build-site
	npx --yes @biomejs/biome@2.6.11 ci
	npx --yes --package typescript@7.1.2 tsc --project src/report/page/assets
	npx --yes --package typescript@7.1.2 tsc --project web/site

page: build venv chromium
	ONNX_SHAPES=$(binary) pytest --quiet tests/browser --ignore-glob '*/test_site*.py'

site: build-site build venv chromium
	ONNX_SHAPES=$(binary) pytest --quiet tests/browser/test_site*.py

wheel: build
	.ci/wheel --profile dev

fuzzer: build venv
	python -m tools.differential --binary $(binary) --seed 1 --count 2000 --jobs 2
	python -m tools.differential --simplify --binary $(binary) --seed 1 --count 300 --jobs 2
	python -m tools.folded --binary $(binary) --graphs 200
	python -m tools.differential --convert --binary $(binary) --seed 1 --count 300 --jobs 2
	python -m tools.differential --target --binary $(binary) --seed 0 --count 25 --jobs 2
	python -m tools.deployed --binary $(binary) --count 150
	python -m tools.freed --binary $(binary) --seed 1 --count 300
	python -m tools.freed.twins --binary $(binary)
	python -m tools.independence --binary $(binary) --seed 1 --count 300

schemas: build venv
	python -m tools.schemas --check
	python -m tools.loading --binary $(binary) --seed 1 --count 500
	python -m tools.repaired --binary $(binary) --seed 1 --count 150
	python -m tools.changed --binary $(binary) fixtures/models/*.onnx

yardstick: build
	.ci/yardstick $(binary) shapes

rewrites: build venv
	.ci/yardstick $(binary) rewrites

conversions: build venv
	.ci/yardstick $(binary) conversions
