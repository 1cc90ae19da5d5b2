# Every native target first runs ops/setup, which installs what is missing and chooses how to link RocksDB.
# The assignment comes before the eval so that a failed set-up stops the target.
setup = settings="$$(ops/setup $(1))" && eval "$$settings"

.PHONY: demo test build verifier dist bench lint soak cluster cluster-test

demo:
	@$(call setup) && cargo run --locked -p counterfoil -- demo $(ARGS)

test:
	@$(call setup) && cargo test --locked --workspace $(ARGS)

# Every fault of docs/reliability.md, where CI tries a share. It needs Linux and strace.
soak:
	@$(call setup) && COUNTERFOIL_SOAK=1 cargo test --locked --workspace -- behind:: faults:: flips:: torn:: --include-ignored --nocapture $(ARGS)

# Three brokers and three nodes on loopback. All that they keep is in target/cluster.
cluster:
	@$(call setup,--cluster) && cargo build --locked -p counterfoil --features cluster && \
	target="$${CARGO_TARGET_DIR:-target}" && ops/cluster/run "$$target/debug/counterfoil" "$$target/cluster"

cluster-test:
	@$(call setup,--cluster) && ops/cluster/test $(ARGS)

build:
	@$(call setup) && cargo build --locked --release -p counterfoil --features "$(FEATURES)"

# One HTML file that checks evidence in a browser. Only this needs Rust for WebAssembly.
verifier:
	@ops/verifier

dist: build
	@target="$$(cd "$${CARGO_TARGET_DIR:-target}" && pwd)" && ops/dist "$$target/release/counterfoil" "$$target/dist"

bench:
	@$(call setup) && cargo bench --locked -p counterfoil --features "$(FEATURES)" --bench load -- $(ARGS)

# Clippy links nothing, so any ROCKSDB_LIB_DIR spares it a compile of RocksDB. The folder of its own
# keeps that setting from invalidating a RocksDB that the other targets compiled.
lint:
	@$(call setup,--lint) && cargo fmt --all --check && \
	if [ -z "$$ROCKSDB_LIB_DIR" ] || [ -n "$$ROCKSDB_COMPILE" ]; then \
		export ROCKSDB_COMPILE= ROCKSDB_LIB_DIR=unused CARGO_TARGET_DIR=target/lint; \
	fi && \
	cargo clippy --locked --workspace --all-targets -- -D warnings && \
	cargo clippy --locked --workspace --all-targets --features cluster,toy -- -D warnings
