apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  {{- include "pantheon.metadata" . | nindent 2 }}
spec:
  maxUnavailable: 1
  # Without its database no pod is ready, which must not keep a node from being drained.
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels:
      {{- include "pantheon.selector" . | nindent 6 }}
