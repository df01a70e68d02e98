# The engine: prompts, claude and git credentials. Never hand this image to developers.
# The build context is the repository's root.

ARG RUST_IMAGE=rust:1.95.0-slim-bookworm
ARG NODE_IMAGE=node:22.22.0-bookworm-slim
ARG DEBIAN_IMAGE=debian:12.13-slim
# To skip compiling, name an image that holds /out/pantheon-engine.
ARG ENGINE_FROM=compile

FROM ${RUST_IMAGE} AS compile
WORKDIR /src
COPY Cargo.toml Cargo.lock ./
COPY tests tests
COPY crates crates
COPY prompts prompts
# The IDE's build shares these caches, and the two take turns, which also bounds their memory.
# Cargo goes by file times, which say nothing about a cache that another checkout filled: hence the touch.
RUN --mount=type=cache,id=pantheon-cargo-registry,target=/usr/local/cargo/registry,sharing=locked \
    --mount=type=cache,id=pantheon-cargo-target,target=/src/target,sharing=locked \
    find crates prompts -exec touch {} + \
    && cargo build --release --locked --package pantheon-engine \
    && install -D target/release/pantheon-engine /out/pantheon-engine

FROM ${ENGINE_FROM} AS engine

# claude is one native program. npm fetches this architecture's and checks it against the lock file.
FROM ${NODE_IMAGE} AS claude
WORKDIR /src
COPY engine/claude/package.json engine/claude/package-lock.json ./
RUN npm ci --ignore-scripts --no-audit --no-fund \
    && install -D "node_modules/@anthropic-ai/claude-code-linux-$(node -p process.arch)/claude" /out/claude \
    && rm -rf node_modules /root/.npm

FROM ${DEBIAN_IMAGE}
RUN apt-get update \
    && DEBIAN_FRONTEND=noninteractive apt-get install -y --no-install-recommends \
        ca-certificates git openssh-client \
    && rm -rf /var/lib/apt/lists/*

# ssh refuses to run without a passwd entry. New volumes take their owner and mode from these folders.
RUN groupadd --gid 10001 pantheon \
    && useradd --uid 10001 --gid pantheon --home-dir /var/lib/pantheon --shell /usr/sbin/nologin pantheon \
    && install -d /var/lib/pantheon \
    && install -d -o pantheon -g pantheon -m 700 /var/lib/pantheon/data /var/lib/pantheon/auth \
    && install -d -o pantheon -g pantheon -m 755 /var/lib/pantheon/ide

COPY --from=claude /out/claude /usr/local/bin/claude
COPY --from=engine /out/pantheon-engine /usr/local/bin/pantheon-engine

ENV PANTHEON_LISTEN=0.0.0.0:7420 \
    PANTHEON_DATA_DIR=/var/lib/pantheon/data \
    PANTHEON_AUTH_DIR=/var/lib/pantheon/auth \
    PANTHEON_CLAUDE_BIN=/usr/local/bin/claude

USER 10001:10001
HEALTHCHECK --interval=5s --timeout=5s --start-period=30s CMD ["pantheon-engine", "health"]
ENTRYPOINT ["pantheon-engine"]
CMD ["serve"]
