# The IDE: code-server, the Pantheon extension and gods. Developers can read every byte of this image,
# so no prompt, key, claude or engine program may enter it. The build context is the repository's root.

ARG RUST_IMAGE=rust:1.95.0-slim-bookworm
ARG NODE_IMAGE=node:22.22.0-bookworm-slim
ARG DEBIAN_IMAGE=debian:12.13-slim
ARG CODE_SERVER_IMAGE=codercom/code-server:4.114.1
# To skip compiling, name images that hold /out/gods and /out/pantheon.vsix.
ARG GODS_FROM=compile
ARG EXTENSION_FROM=package

# engine/Dockerfile explains the caches, and why no ARG names the proxy.

FROM ${RUST_IMAGE} AS compile
ARG PANTHEON_EXTRA_CA
ARG CARGO_BUILD_JOBS
ARG TARGETARCH
WORKDIR /src
COPY --chmod=755 docker/compile docker/with-network /usr/local/bin/
COPY Cargo.toml Cargo.lock ./
COPY tests tests
COPY crates crates
RUN --mount=type=cache,id=pantheon-cargo-registry,target=/usr/local/cargo/registry,sharing=locked \
    --mount=type=cache,id=pantheon-cargo-target-${TARGETARCH},target=/src/target,sharing=locked \
    with-network compile gods

FROM --platform=${BUILDPLATFORM} ${NODE_IMAGE} AS package
ARG PANTHEON_EXTRA_CA
WORKDIR /src
COPY --chmod=755 docker/with-network /usr/local/bin/
COPY package.json package-lock.json tsconfig.json ./
COPY ide/extension/package.json ide/extension/
RUN --mount=type=cache,id=pantheon-npm,target=/root/.npm with-network npm ci --ignore-scripts --no-audit --no-fund
COPY ide/extension ide/extension
RUN npm run package && install -D -m 644 ide/extension/dist/pantheon.vsix /out/pantheon.vsix

FROM ${GODS_FROM} AS gods
FROM ${EXTENSION_FROM} AS extension
FROM ${CODE_SERVER_IMAGE} AS code-server

FROM ${DEBIAN_IMAGE}
ARG PANTHEON_EXTRA_CA
COPY --chmod=755 docker/add-toolchains docker/install-packages docker/with-network /usr/local/bin/
RUN with-network install-packages \
    acl bash-completion ca-certificates curl git less libstdc++6 nano openssh-client procps python3 python3-venv

# The admin's additions come before Pantheon's own programs, so that an upgrade finds them cached.
ARG TARGETARCH
RUN --mount=source=local/toolchains,target=/mnt with-network add-toolchains /mnt

# Only the program is taken from the official image, whose user may become root with sudo.
COPY --from=code-server /usr/lib/code-server /usr/lib/code-server

# Repositories in /projects may belong to the host's root, which git would otherwise refuse to open.
# Without pull.rebase, the Source Control view's Sync fails once a colleague has pushed.
RUN ln -s /usr/lib/code-server/bin/code-server /usr/local/bin/code-server \
    && groupadd --gid 1000 coder \
    && useradd --uid 1000 --gid coder --create-home --shell /bin/bash coder \
    && install -d -o coder -g coder /projects \
    && git config --system safe.directory '*' \
    && git config --system init.defaultBranch main \
    && git config --system pull.rebase false

COPY --from=gods /out/gods /usr/local/bin/gods
RUN gods completions bash > /usr/share/bash-completion/completions/gods

# As a built-in extension it lives outside the home volume, so a new image always brings its own.
RUN --mount=from=extension,source=/out,target=/mnt \
    python3 -m zipfile --extract /mnt/pantheon.vsix /tmp/vsix \
    && mv /tmp/vsix/extension /usr/lib/code-server/lib/vscode/extensions/pantheon \
    && rm -r /tmp/vsix

COPY --chmod=755 ide/bin/ /usr/local/bin/
COPY ide/code-server.yaml ide/login-page.json ide/settings.json /usr/share/pantheon/
COPY ide/sample /usr/share/pantheon/sample
RUN chmod -R a+rX /usr/share/pantheon

ENV CODE_SERVER_CONFIG=/usr/share/pantheon/code-server.yaml LANG=C.UTF-8
WORKDIR /projects
HEALTHCHECK --interval=5s --timeout=5s --start-period=60s CMD ["ide-health"]
# Starts as root only to fit the user `coder` to the owner of /projects, then becomes that user for good.
ENTRYPOINT ["ide-entrypoint"]
