# From the repository's root: docker build --file ops/Dockerfile --tag counterfoil .
# docs/runbook.md says how to run it.
FROM rust:1-bookworm AS build
RUN apt-get update && apt-get install -y --no-install-recommends clang libclang-dev python3
# `cluster`, for a node on Kafka.
ARG FEATURES=
WORKDIR /source
COPY . .
# The caches spare later builds the compile of RocksDB.
RUN --mount=type=cache,target=/usr/local/cargo/registry \
    --mount=type=cache,target=/source/target \
    cargo install --locked --path crates/cli --root /built --features "$FEATURES" \
    && ops/verifier && cp -R target/share /built

FROM debian:bookworm-slim
RUN apt-get update && apt-get install -y --no-install-recommends ca-certificates \
    && rm -rf /var/lib/apt/lists/* \
    && install -d -o 8470 -g 8470 -m 700 /var/lib/counterfoil /var/lib/counterfoil-outside
COPY --from=build /built/bin/counterfoil /usr/local/bin/
COPY --from=build /built/share /usr/local/share/
USER 8470:8470
WORKDIR /var/lib/counterfoil
# Name both volumes, and back up only the first. The second tells a restored copy from the newest.
VOLUME /var/lib/counterfoil /var/lib/counterfoil-outside
ENV COUNTERFOIL_DATA=/var/lib/counterfoil/data COUNTERFOIL_OUTSIDE=/var/lib/counterfoil-outside
# On this address the server refuses to start until it has a certificate, or is told of a proxy.
ENV COUNTERFOIL_LISTEN=0.0.0.0:8470 COUNTERFOIL_LOG_JSON=true
EXPOSE 8470
ENTRYPOINT ["counterfoil"]
CMD ["serve"]
