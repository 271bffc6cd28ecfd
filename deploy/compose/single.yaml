# One process, with NATS and SQLite embedded.
#
#   docker compose -f deploy/compose/single.yaml up -d
#   docker compose -f deploy/compose/single.yaml exec hookline hookline webhook list
name: hookline
services:
  hookline:
    build: {context: ../.., dockerfile: deploy/Dockerfile}
    image: hookline
    ports: ["127.0.0.1:8080:8080", "127.0.0.1:4222:4222"]
    volumes: ["data:/data"]
    read_only: true
    tmpfs: [/tmp]
    cap_drop: [ALL]
    restart: unless-stopped
    stop_grace_period: 45s # The longest policy timeout, and time to record the outcome.
volumes:
  data:
