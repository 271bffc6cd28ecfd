# Build it from deploy/Dockerfile, and push it where your cluster can pull it.
image: hookline:latest
imagePullSecrets: []

# Flags of `hookline serve` by name, such as default-policy: standard. Quote large numbers.
settings: {}

# A Secret whose keys are HOOKLINE_ variables. With external.enabled it needs
# HOOKLINE_NATS_URL, HOOKLINE_DATABASE_URL, HOOKLINE_ADMIN_TOKEN and HOOKLINE_ENCRYPTION_KEY.
existingSecret: ""

# The volume of the one pod, with NATS and SQLite embedded.
storage:
  size: 20Gi
  className: ""

# Run on your own NATS cluster and PostgreSQL instead, without volumes.
external:
  enabled: false
  streamReplicas: 3
  # One Deployment each. query and dispatcher get faster with more copies; other services' copies stand by.
  deployments:
    api: {copies: 2, services: [query]}
    workers: {copies: 2, services: [ingest, dispatcher, projector, notifier]}

# Needs the Prometheus operator.
podMonitor: false

# The longest policy timeout, and time to record the outcome.
terminationGracePeriodSeconds: 45
resources:
  requests: {cpu: 250m, memory: 256Mi}
nodeSelector: {}
tolerations: []
# For certificates and policy files that settings name.
extraVolumes: []
extraVolumeMounts: []
