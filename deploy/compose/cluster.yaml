# Three NATS nodes, PostgreSQL and two copies of Hookline. docs/deploy.md shows how to make the .env that it needs.
#
#   docker compose -f deploy/compose/cluster.yaml up -d
name: hookline-cluster

x-nats: &nats
  image: nats:2.15
  command: [--config, /etc/hookline/nats.conf, --store_dir, /data]
  restart: unless-stopped

# The inner quotes keep NATS from reading a password that begins with a digit as a number.
x-nats-environment: &nats-environment
  NATS_CLUSTER_LISTEN: 0.0.0.0:6222
  NATS_ROUTES: >-
    ["nats://route:${ROUTE_PASSWORD:?}@n1:6222", "nats://route:${ROUTE_PASSWORD:?}@n2:6222", "nats://route:${ROUTE_PASSWORD:?}@n3:6222"]
  NATS_ROUTE_PASSWORD: '"${ROUTE_PASSWORD:?}"'
  HOOKLINE_NATS_PASSWORD: '"${NATS_PASSWORD:?}"'
  HOOKLINE_NATS_PUBLISHER_PASSWORD: '"${PUBLISHER_PASSWORD:?}"'
  HOOKLINE_NATS_AUDITOR_PASSWORD: '"${AUDITOR_PASSWORD:?}"'

# A copy waits for NATS and PostgreSQL by itself, and keeps nothing of value in its data dir.
x-hookline: &hookline
  build: {context: ../.., dockerfile: deploy/Dockerfile}
  environment:
    HOOKLINE_NATS_URL: nats://hookline:${NATS_PASSWORD:?}@n1:4222,nats://hookline:${NATS_PASSWORD:?}@n2:4222,nats://hookline:${NATS_PASSWORD:?}@n3:4222
    HOOKLINE_REPLICAS: "3"
    HOOKLINE_DATABASE_URL: postgres://hookline:${DATABASE_PASSWORD:?}@postgres/hookline?sslmode=disable
    HOOKLINE_ADMIN_TOKEN: ${ADMIN_TOKEN:?}
    HOOKLINE_ENCRYPTION_KEY: ${ENCRYPTION_KEY:?}
  read_only: true
  tmpfs: [/tmp]
  cap_drop: [ALL]
  restart: unless-stopped
  stop_grace_period: 45s # The longest policy timeout, and time to record the outcome.

services:
  n1:
    <<: *nats
    environment: {<<: *nats-environment, NATS_NAME: n1}
    ports: ["127.0.0.1:4222:4222"]
    volumes: ["../nats:/etc/hookline:ro", "n1:/data"]
  n2:
    <<: *nats
    environment: {<<: *nats-environment, NATS_NAME: n2}
    ports: ["127.0.0.1:4223:4222"]
    volumes: ["../nats:/etc/hookline:ro", "n2:/data"]
  n3:
    <<: *nats
    environment: {<<: *nats-environment, NATS_NAME: n3}
    ports: ["127.0.0.1:4224:4222"]
    volumes: ["../nats:/etc/hookline:ro", "n3:/data"]
  postgres:
    image: postgres:17
    environment:
      POSTGRES_USER: hookline
      POSTGRES_PASSWORD: ${DATABASE_PASSWORD:?}
    volumes: ["postgres:/var/lib/postgresql/data"]
    restart: unless-stopped
  hookline1:
    <<: *hookline
    ports: ["127.0.0.1:8080:8080"]
  hookline2:
    <<: *hookline
    ports: ["127.0.0.1:8081:8080"]

volumes:
  n1:
  n2:
  n3:
  postgres:
