# Local images for the tests, which need no registry. images.ts builds each target from a context of its own.

# Context: a folder with this machine's trusted certificates, for the package registries.
FROM scratch AS certificates
COPY ca-certificates.crt /

# Stands in for node:*-slim. Context: code-server's conda prefix, which has Node 22.
FROM pantheon-test/debian AS node
COPY bin /opt/node/bin
COPY lib /opt/node/lib
COPY --from=pantheon-test/certificates /ca-certificates.crt /opt/node/
ENV PATH=/opt/node/bin:$PATH NODE_EXTRA_CA_CERTS=/opt/node/ca-certificates.crt
# npm would wait over a minute before it gives up on a certificate.
ENV npm_config_fetch_retry_mintimeout=1000 npm_config_fetch_retry_maxtimeout=3000

# Stands in for debian:*-slim where a company's mirror speaks HTTPS. Security updates still come by HTTP. Context: any.
FROM pantheon-test/debian AS debian-https
RUN sed -i '/security/!s#http:#https:#' /etc/apt/sources.list

# Enough of rust:*-slim to fetch crates. Context: the Rust toolchain.
FROM pantheon-test/debian AS cargo
COPY bin/cargo bin/rustc /usr/local/cargo/bin/
COPY lib /usr/local/cargo/lib
ENV PATH=/usr/local/cargo/bin:$PATH CARGO_HOME=/usr/local/cargo

# Stands in for rust:*-slim, and has the same packages. Context: the Rust toolchain.
FROM cargo AS rust
RUN apt-get update && apt-get install -y --no-install-recommends ca-certificates gcc libc6-dev
COPY --from=pantheon-test/certificates /ca-certificates.crt /etc/ssl/certs/

# Stands in for the one folder that is taken from codercom/code-server. Context: code-server's conda prefix.
FROM scratch AS code-server
COPY share/code-server /usr/lib/code-server
COPY bin/node /usr/lib/code-server/lib/node
COPY lib /usr/lib/code-server/lib

# Context: target/debug.
FROM scratch AS programs
COPY gods pantheon-drydock pantheon-engine /out/

# Context: ide/extension/dist.
FROM scratch AS extension
COPY pantheon.vsix /out/

# Context: target/debug.
FROM pantheon-test/debian AS model
COPY scripted-model /usr/local/bin/
CMD ["scripted-model", "--listen", "0.0.0.0:8000"]

# Stands in for caddy. Context: the folder that holds the program.
FROM pantheon-test/debian AS caddy
COPY caddy /usr/bin/

# Context: any.
FROM pantheon-test/debian AS postgres
RUN apt-get update && apt-get install -y --no-install-recommends postgresql-15 \
    && echo "listen_addresses = '*'" >> /etc/postgresql/15/main/postgresql.conf \
    && echo 'host all all samenet trust' >> /etc/postgresql/15/main/pg_hba.conf
CMD ["pg_ctlcluster", "--foreground", "15", "main", "start"]

# A git host with one empty repository. Context: any.
FROM pantheon-test/debian AS git
RUN apt-get update && apt-get install -y --no-install-recommends git openssh-server
RUN useradd --create-home --password '*' --shell /usr/bin/git-shell git \
    && git init --bare --initial-branch main /acme/bookshop.git \
    && install -d /home/git/.ssh /run/sshd \
    && chown -R git /acme /home/git
CMD ["/usr/sbin/sshd", "-D", "-e"]

# Context: the folder that holds the gitea program.
FROM git AS gitea
COPY gitea /usr/local/bin/
RUN printf '%s\n' '[database]' DB_TYPE=sqlite3 '[security]' INSTALL_LOCK=true '[cron.update_checker]' ENABLED=false \
        '[server]' ROOT_URL=http://gitea.test:3000/ DISABLE_SSH=true > /tmp/app.ini \
    && install -d -o git /gitea /gitea/custom /gitea/custom/conf \
    && install -o git /tmp/app.ini /gitea/custom/conf/
ENV GITEA_WORK_DIR=/gitea USER=git
USER git
CMD ["gitea", "web"]
