# Start with `docker compose up`. Settings go in .env (see .env.example); docs/install.md has the rest.

x-build-args: &build-args
  # Without the setting, each is a bare name, and Docker's own proxy settings apply.
  - http_proxy${PANTHEON_PROXY:+=}${PANTHEON_PROXY:-}
  - https_proxy${PANTHEON_PROXY:+=}${PANTHEON_PROXY:-}
  - no_proxy${PANTHEON_NO_PROXY:+=}${PANTHEON_NO_PROXY:-}
  - PANTHEON_EXTRA_CA=${PANTHEON_EXTRA_CA:-}
  - PANTHEON_WITH_OPENCODE=${PANTHEON_WITH_OPENCODE:-false}

services:
  ide:
    build:
      context: .
      dockerfile: ide/Dockerfile
      args: *build-args
    # Developers can read these in their terminal. Never add a key here, nor an env_file.
    environment:
      PANTHEON_URL: http://pantheon-engine:7420
      PANTHEON_TOKEN_FILE: /run/pantheon/token
      PANTHEON_IDE_BIND: ${PANTHEON_IDE_BIND:-127.0.0.1}
      PANTHEON_IDE_PORT: ${PANTHEON_IDE_PORT:-8080}
      PASSWORD: ${PANTHEON_IDE_PASSWORD:-}
      # git gets these two from the engine. They are here so that a change restarts the IDE, which then asks.
      PANTHEON_IDE_NAME: ${PANTHEON_IDE_NAME:-}
      PANTHEON_IDE_EMAIL: ${PANTHEON_IDE_EMAIL:-}
      PANTHEON_EXTRA_CA: ${PANTHEON_EXTRA_CA:-}
      PANTHEON_NO_PROXY: ${PANTHEON_NO_PROXY:-}
      PANTHEON_IDE_PROXY: ${PANTHEON_IDE_PROXY:-}
      # The exception: only root sees this one whole. ide-shell takes its login off.
      PANTHEON_PROXY: ${PANTHEON_PROXY:-}
    ports:
      - ${PANTHEON_IDE_BIND:-127.0.0.1}:${PANTHEON_IDE_PORT:-8080}:8080
    volumes:
      - ./projects:/projects:z
      - ide-home:/home/coder
      - ide-token:/run/pantheon:ro,nocopy
    networks: [internal, ide-egress]
    depends_on:
      pantheon-engine:
        condition: service_healthy
    init: true
    restart: unless-stopped
    security_opt: ["no-new-privileges:true"]
    cap_drop: [ALL]
    # For the entrypoint, which fits the user to ./projects, and for init to pass on signals.
    # code-server and the terminals have none.
    cap_add: [CHOWN, DAC_OVERRIDE, FOWNER, KILL, SETGID, SETUID]

  pantheon-engine:
    build:
      context: .
      dockerfile: engine/Dockerfile
      args: *build-args
    # A file and not ${...}, so that a GITHUB_TOKEN in the admin's own shell is never handed over.
    env_file:
      - engine/drydock.env
      - path: .env
        required: false
    environment:
      PANTHEON_PROMPTS_DIR: /etc/pantheon/prompts
      PANTHEON_IDE_TOKEN_FILE: /var/lib/pantheon/ide/token
    volumes:
      - ./local/prompts:/etc/pantheon/prompts:ro,z
      - ./local/secrets:/etc/pantheon/secrets:ro,z
      - engine-data:/var/lib/pantheon/data
      - claude-auth:/var/lib/pantheon/auth
      - ide-token:/var/lib/pantheon/ide
      - drydock-secret:/var/lib/pantheon/drydock
    networks: [internal, engine-egress, drydock]
    depends_on:
      drydock:
        condition: service_healthy
        required: false
    init: true
    restart: unless-stopped
    # The engine gives running jobs 20 seconds to finish.
    stop_grace_period: 30s
    read_only: true
    tmpfs: ["/tmp:mode=1777"]
    security_opt: ["no-new-privileges:true"]
    cap_drop: [ALL]

  # Builds and tests in containers. Off unless .env has COMPOSE_PROFILES=drydock.
  drydock:
    profiles: [drydock]
    build:
      context: .
      dockerfile: engine/Dockerfile
      target: drydock
      args: *build-args
    # Never add an env_file: it has the engine's keys. A bare name takes its value from .env.
    environment:
      - PANTHEON_DRYDOCK_NAME=${COMPOSE_PROJECT_NAME}
      - PANTHEON_SANDBOX_SECRET_FILE=/run/pantheon/secret
      - PANTHEON_PROXY
      - PANTHEON_NO_PROXY
      - PANTHEON_EXTRA_CA
      - PANTHEON_SANDBOX_BUILDS
      - PANTHEON_SANDBOX_CACHE_MB
      - PANTHEON_SANDBOX_CARGO_CONFIG
      - PANTHEON_SANDBOX_CARGO_CONFIG_FILE
      - PANTHEON_SANDBOX_CARGO_CREDENTIALS
      - PANTHEON_SANDBOX_CARGO_CREDENTIALS_FILE
      - PANTHEON_SANDBOX_COMMANDS
      - PANTHEON_SANDBOX_COMMANDS_FILE
      - PANTHEON_SANDBOX_CPUS
      - PANTHEON_SANDBOX_DISK_MB
      - PANTHEON_SANDBOX_IMAGES
      - PANTHEON_SANDBOX_IMAGES_MB
      - PANTHEON_SANDBOX_KEEP_DAYS
      - PANTHEON_SANDBOX_MAVEN_SETTINGS
      - PANTHEON_SANDBOX_MAVEN_SETTINGS_FILE
      - PANTHEON_SANDBOX_MEMORY_MB
      - PANTHEON_SANDBOX_NETRC
      - PANTHEON_SANDBOX_NETRC_FILE
      - PANTHEON_SANDBOX_NETWORK
      - PANTHEON_SANDBOX_NPMRC
      - PANTHEON_SANDBOX_NPMRC_FILE
      - PANTHEON_SANDBOX_OUTPUT_KB
      - PANTHEON_SANDBOX_PIP_CONF
      - PANTHEON_SANDBOX_PIP_CONF_FILE
      - PANTHEON_SANDBOX_PROCESSES
      - PANTHEON_SANDBOX_READY_SECS
      - PANTHEON_SANDBOX_RUNS
      - PANTHEON_SANDBOX_SPARES
      - PANTHEON_SANDBOX_SPARE_SECS
      - PANTHEON_SANDBOX_TIMEOUT_SECS
    volumes:
      - type: bind
        source: ${PANTHEON_DOCKER_SOCKET:-/var/run/docker.sock}
        target: /var/run/docker.sock
        bind:
          create_host_path: false
      - ./local/drydock:/etc/pantheon/drydock:ro,z
      - drydock-cache:/var/cache/drydock
      - drydock-secret:/run/pantheon:ro,nocopy
    networks: [drydock]
    init: true
    restart: unless-stopped
    # Time to remove its containers.
    stop_grace_period: 30s
    read_only: true
    tmpfs: ["/tmp:mode=1777"]
    # SELinux would keep a labelled container from the socket.
    security_opt: ["no-new-privileges:true", "label=disable"]
    cap_drop: [ALL]

networks:
  # From the IDE to the engine, and nowhere else.
  internal:
    internal: true
  # From the engine to the drydock, and nowhere else.
  drydock:
    internal: true
  # To the model provider and the git hosts.
  engine-egress:
  # The published port, and the developer's way to package registries and the extension gallery.
  ide-egress:

volumes:
  claude-auth:
  drydock-cache:
  drydock-secret:
  engine-data:
  ide-home:
  ide-token:
