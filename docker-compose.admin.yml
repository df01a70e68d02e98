# Publishes the admin page to this machine only. docs/admin.md says how to turn it on.

services:
  pantheon-engine:
    environment:
      # The engine's address on a network that the IDE is not on.
      PANTHEON_ADMIN_LISTEN: admin-side:7421
    networks:
      engine-egress:
        aliases: [admin-side]
    ports:
      - 127.0.0.1:${PANTHEON_ADMIN_PORT:-7421}:7421
