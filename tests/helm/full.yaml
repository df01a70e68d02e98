# Every value, and every switch on.
image:
  repository: registry.example.test/pantheon-engine
  tag: sha256:0123456789abcdef0123456789abcdef0123456789abcdef0123456789abcdef
  pullPolicy: Always
  pullSecrets: [registry]
replicas: 3
settings:
  PANTHEON_REPOS: "git.example.test/$(HOME)/*, {a}: #b"
  PANTHEON_USER_REQUESTS_PER_MINUTE: 1000000
  PANTHEON_JOB_BUDGET_USD: 2.5
  PANTHEON_AUDIT_TEXT: false
  PANTHEON_KNOWN_HOSTS: |
    a.example.test ssh-ed25519 AAAA
    b.example.test ssh-ed25519 BBBB
secrets:
  PANTHEON_MODEL_KEY: null
  GITHUB_TOKEN: { name: git, key: token }
prompts:
  secret: prompts
  paths: { english.md: edit/english.md }
drainSeconds: 120
resources: { limits: { cpu: 2, memory: 4Gi } }
cacheSize: 50Gi
ingress:
  enabled: true
  className: public
  annotations: { example.test/timeout: "3600" }
  host: api.example.test
  adminHost: admin.example.test
  tlsSecret: tls
admin: { enabled: true }
metrics: { enabled: true }
networkPolicy:
  api: { from: &controller [{ namespaceSelector: { matchLabels: { kubernetes.io/metadata.name: ingress } } }] }
  admin: { from: *controller }
  metrics: { from: [{ podSelector: { matchLabels: { app: prometheus } } }] }
  database: { to: [{ podSelector: { matchLabels: { app: postgres } } }], ports: [6432] }
  model: { ports: [] }
  git: { to: [{ ipBlock: { cidr: 10.0.1.0/24 } }] }
  others: [{ to: [{ ipBlock: { cidr: 10.0.2.7/32 } }], ports: [7430] }]
podAnnotations: { example.test/owner: platform }
nodeSelector: { kubernetes.io/os: linux }
tolerations: [{ key: dedicated, operator: Exists }]
affinity:
  nodeAffinity:
    requiredDuringSchedulingIgnoredDuringExecution:
      nodeSelectorTerms: [{ matchExpressions: [{ key: kubernetes.io/arch, operator: In, values: [amd64] }] }]
