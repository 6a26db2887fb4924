export PATH := $(CURDIR)/.tools/env/bin:$(CURDIR)/.tools/py/bin:$(PATH)

.PHONY: demo test lint soak bench tools

demo:
	tests/tools/install demo
	cargo build --locked --bin planwatch --example demo
	cargo run --locked --quiet --example demo

test: lint
	cargo test --locked --no-fail-fast

lint: tools
	cargo fmt --check
	cargo clippy --locked --all-targets -- -D warnings
	cargo deny --locked --log-level error check licenses sources
	actionlint
	shellcheck .ci/run tests/tools/install src/terraform/terragrunt-engine.sh
	ruff check --no-cache --line-length 120 tests/alerts
	mypy --strict --cache-dir /dev/null tests/alerts/servers.py

# The same tests at full size, on the release build.
soak: tools
	SOAK=1 cargo test --locked --release --no-fail-fast

# Times the binary that users get. The one beside the benchmarks is larger, and starts more slowly.
bench: tools
	cargo install --locked --quiet --force --path . --root target/installed --target-dir target
	TESTED_BINARY='$(CURDIR)/target/installed/bin/planwatch' cargo bench --locked --no-fail-fast --bench '$(or $(BENCH),*)'

tools:
	tests/tools/install test
