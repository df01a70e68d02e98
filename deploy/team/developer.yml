# Lies over docker-compose.yml, and makes its IDE one developer's. Each is a Compose project of its own, so that none
# is touched when another changes. The script `team` runs it, and makes the network and the volumes.

services:
  ide:
    image: ${TEAM_PROJECT}-ide
    container_name: ${COMPOSE_PROJECT_NAME}
    hostname: ${TEAM_DEVELOPER}
    # What .env says of the one IDE is not for everyone.
    environment:
      PASSWORD: ""
      PANTHEON_IDE_NAME: ""
      PANTHEON_IDE_EMAIL: ""
    ports: !reset []
    depends_on: !reset {}
    volumes:
      - projects:/projects
    networks: !override
      own:
        # No other name server can answer for this name while the IDE is away.
        aliases: ["${TEAM_DEVELOPER}.ide.invalid"]
    configs:
      - source: login-page
        target: /usr/share/pantheon/login-page.json
    mem_limit: ${PANTHEON_TEAM_IDE_MEMORY:-4g}
    pids_limit: 4096

configs:
  login-page:
    content: |
      {
        "LOGIN_USING_ENV_PASSWORD": "Your admin has given you the password, and can make a new one.",
        "LOGIN_USING_HASHED_PASSWORD": "Your admin has given you the password, and can make a new one."
      }

networks:
  # To the proxy, and the way out. No other IDE is on it, nor is the engine.
  own:
    name: ${COMPOSE_PROJECT_NAME}
    external: true

# External, so that no Compose command deletes them.
volumes:
  ide-home:
    name: ${COMPOSE_PROJECT_NAME}_home
    external: true
  ide-token:
    name: ${COMPOSE_PROJECT_NAME}_token
    external: true
  projects:
    name: ${COMPOSE_PROJECT_NAME}_projects
    external: true
