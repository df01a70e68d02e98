# What the tests add to docker-compose.yml: local base images, a scripted model, an SSH host and a Gitea.

x-build: &build
  network: host
  args:
    CARGO_BUILD_JOBS: 2 # what a machine with 4 GB would choose
    DEBIAN_IMAGE: ${TEST_DEBIAN_IMAGE}
    NODE_IMAGE: pantheon-test/node
    RUST_IMAGE: ${TEST_RUST_IMAGE}
    CODE_SERVER_IMAGE: pantheon-test/code-server

services:
  ide:
    image: pantheon-test/ide
    build: *build
    environment:
      # Keeps the browser from calling the extension gallery.
      EXTENSIONS_GALLERY: "{}"

  pantheon-engine:
    image: pantheon-test/engine
    build: *build
    environment:
      # Set from the first start on: whatever key a test gives it, the engine never calls a real provider.
      PANTHEON_MODEL_URL: http://model:8000

  drydock:
    image: pantheon-test/drydock
    build: *build

  model:
    image: pantheon-test/model
    init: true
    networks: [engine-egress]

  git:
    image: pantheon-test/git
    init: true
    volumes: ["git-home:/home/git", "git-repositories:/acme"]
    networks:
      engine-egress:
        aliases: [git.test]

  gitea:
    image: pantheon-test/gitea
    init: true
    volumes: ["gitea:/gitea"]
    networks:
      engine-egress:
        aliases: [gitea.test]

volumes:
  git-home:
  git-repositories:
  gitea:
