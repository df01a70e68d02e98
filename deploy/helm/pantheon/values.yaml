# docs/kubernetes.md explains these. `image` and `networkPolicy.database.to` have no default.

# Your own build of engine/Dockerfile. It holds the prompts, so keep it in a private registry.
image:
  repository: ""
  # Or a digest: sha256:…
  tag: ""
  pullPolicy: IfNotPresent
  pullSecrets: []

replicas: 2

# The engine's variables: docs/configuration.md.
settings:
  PANTHEON_CONFINEMENT: required
  PANTHEON_LOG_FORMAT: json

# Those whose values are in Secrets that you make. Each is mounted as a file, for the variable's _FILE form.
secrets:
  PANTHEON_DATABASE_URL: { name: pantheon, key: database-url }
  PANTHEON_SIGNING_KEY: { name: pantheon, key: signing-key }
  PANTHEON_MODEL_KEY: { name: pantheon, key: model-key }

# A Secret of command files, which lie over the built-in ones.
prompts:
  secret: ""
  # A key cannot hold a slash. If any file must be in a folder, list every key here with its path.
  paths: {}

# How long running jobs may take once a pod is told to stop.
drainSeconds: 20

resources:
  requests: { cpu: 500m, memory: 1Gi }
  limits: { memory: 8Gi }

# For a pod's mirrors, indexes and checkouts. Past it, the pod is replaced.
cacheSize: 20Gi

ingress:
  enabled: false
  className: ""
  annotations: {}
  host: ""
  # Also publishes the admin page.
  adminHost: ""
  # The Secret with the certificate for those hosts.
  tlsSecret: ""

admin:
  enabled: false

metrics:
  enabled: false

# `from` and `to` are lists of a NetworkPolicy's peers. What is not named here is denied.
networkPolicy:
  enabled: true
  api: { from: [] }
  admin: { from: [] }
  metrics: { from: [] }
  dns:
    to:
      - namespaceSelector: { matchLabels: { kubernetes.io/metadata.name: kube-system } }
        podSelector: { matchLabels: { k8s-app: kube-dns } }
  database: { to: [], ports: [5432] }
  # For these two, an empty `to` is the public internet, and empty `ports` are no way out at all.
  model: { to: [], ports: [443] }
  git: { to: [], ports: [22, 443] }
  # More, in the same form: a drydock, a company's proxy, MCP servers.
  others: []

podAnnotations: {}
nodeSelector: {}
tolerations: []
affinity: {}
