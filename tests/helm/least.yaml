# The values that have no default.
image: { repository: registry.example.test/pantheon-engine, tag: "1" }
networkPolicy:
  database: { to: [{ ipBlock: { cidr: 10.0.0.5/32 } }] }
