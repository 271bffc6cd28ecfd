apiVersion: v2
name: hookline
description: Webhook delivery on NATS JetStream
type: application
version: 0.1.0
