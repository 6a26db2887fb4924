image:
  # Build deploy/container/Dockerfile and push it where your cluster can pull it.
  repository: planwatch
  # Default: the chart's appVersion.
  tag: ""
  pullSecrets: []

# The text of planwatch.toml. The chart sets data_dir and http.listen.
config: |
  timezone = "UTC"

# A Secret whose keys become environment variables, for the *_env keys of the configuration.
existingSecret: ""
env: []

# With PostgreSQL, existingSecret must hold DATABASE_URL, DIGEST_KEY and PLANWATCH_TOKEN.
postgresql:
  enabled: false
# More than one needs PostgreSQL.
replicas: 1

# Holds the SQLite history. With PostgreSQL each replica gets a scratch volume instead.
persistence:
  size: 20Gi
  storageClass: ""
  existingClaim: ""

# For workload identity, such as eks.amazonaws.com/role-arn or iam.gke.io/gcp-service-account.
serviceAccount:
  annotations: {}
# Azure workload identity also needs azure.workload.identity/use: "true".
podLabels: {}
podAnnotations: {}

service:
  type: ClusterIP
  port: 7420

# Default concurrency follows these limits. One plan with a large provider takes up to 1 GiB.
resources:
  requests:
    cpu: "1"
    memory: 4Gi
  limits:
    memory: 4Gi

# Keep it above timeouts.grace (30 s), so that Terraform is stopped in good order.
terminationGracePeriodSeconds: 90

extraVolumes: []
extraVolumeMounts: []
nodeSelector: {}
tolerations: []
affinity: {}
