# Paths are from the repository's root. deploy/dist.sh sets the variables.
name: hookline
arch: ${ARCH}
version: ${VERSION}
version_schema: none
section: net
maintainer: The Hookline authors
description: Webhook delivery on NATS JetStream
license: MIT
depends: [ca-certificates]
contents:
  - {src: "${BINARY}", dst: /usr/bin/hookline, expand: true}
  - {src: deploy/systemd/hookline.service, dst: /lib/systemd/system/hookline.service}
  - {src: deploy/systemd/hookline.yaml, dst: /etc/hookline/hookline.yaml, type: config|noreplace}
  - {src: LICENSE, dst: /usr/share/doc/hookline/copyright}
scripts:
  postinstall: deploy/deb/postinst
  preremove: deploy/deb/prerm
