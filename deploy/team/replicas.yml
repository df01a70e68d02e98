# Several engines on PostgreSQL. `team` adds this file when .env sets PANTHEON_TEAM_REPLICAS.

services:
  pantheon-engine:
    scale: ${PANTHEON_TEAM_REPLICAS}
    volumes:
      # A folder for each, in place of the shared engine-data.
      - /var/lib/pantheon/data
