# Lies over docker-compose.yml, and puts a TLS proxy in the place of its one IDE. The script `team` runs it, and sets
# the TEAM_ variables. docs/team.md has the rest.

services:
  # Only built here. developer.yml runs it.
  ide:
    scale: 0
    networks: !override [internal]
    volumes: !reset []

  pantheon-engine:
    environment:
      PANTHEON_IDE_TOKEN_FILE: ""

  proxy:
    image: ${PANTHEON_TEAM_PROXY_IMAGE:-caddy:2.11.2}
    command: [caddy, run, --config, /etc/caddy/Caddyfile]
    # Never add an env_file: it has the engine's keys.
    environment:
      DOMAIN: ${PANTHEON_TEAM_DOMAIN}
      # By its network too, since on the developers' networks the bare name is this proxy's.
      ENGINE: pantheon-engine.${COMPOSE_PROJECT_NAME}_internal.
      TLS: ${TEAM_TLS}
      AUTO_HTTPS: ${TEAM_AUTO_HTTPS}
      # Here so that a new certificate or Caddyfile restarts the proxy.
      CHECKSUM: ${TEAM_CHECKSUM}
      XDG_CONFIG_HOME: /tmp
      XDG_DATA_HOME: /data
      # Docker's own proxy settings would otherwise apply.
      NO_PROXY: "*"
    ports:
      - ${PANTHEON_TEAM_BIND:-0.0.0.0}:${PANTHEON_TEAM_PORT:-443}:8443
    volumes:
      - ./deploy/team/proxy:/etc/caddy:ro,z
      - ./local/tls:/etc/pantheon/tls:ro,z
      - proxy-data:/data
    # `team` adds each developer's network.
    networks: [edge, internal]
    sysctls:
      net.ipv4.ip_forward: 0
    init: true
    restart: unless-stopped
    read_only: true
    tmpfs: [/tmp]
    security_opt: ["no-new-privileges:true"]
    cap_drop: [ALL]
    # To read a key that only the admin may, and because the official program does not start without the second.
    cap_add: [DAC_OVERRIDE, NET_BIND_SERVICE]

networks:
  # The published port. Docker keeps that on the network whose name sorts first, and moving it would end every
  # connection, so this name must come before the developers' `ide_…`.
  edge:

volumes:
  proxy-data:
