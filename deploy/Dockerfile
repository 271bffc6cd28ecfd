# From the repository's root: docker build -f deploy/Dockerfile -t hookline .
FROM --platform=$BUILDPLATFORM golang:1.26 AS build
WORKDIR /src
ENV CGO_ENABLED=0 GOWORK=off
COPY go.mod go.sum ./
RUN go mod download
COPY . .
ARG TARGETOS TARGETARCH VERSION
# A tmpfs on /tmp belongs to root, and takes the mode of the directory under it.
RUN GOOS=$TARGETOS GOARCH=$TARGETARCH go build -trimpath -ldflags "-s -w -X main.release=$VERSION" -o /out/hookline ./cmd/hookline \
 && mkdir -p /writable/data /writable/tmp && chmod 1777 /writable/tmp

FROM scratch
COPY --from=build /etc/ssl/certs/ca-certificates.crt /etc/ssl/certs/
COPY --from=build --chown=65532:65532 /writable/ /
COPY --from=build /out/hookline /usr/bin/hookline
USER 65532:65532
ENV HOOKLINE_DATA_DIR=/data HOOKLINE_LISTEN=0.0.0.0:8080 HOOKLINE_NATS_LISTEN=0.0.0.0:4222
VOLUME /data
EXPOSE 8080 4222
ENTRYPOINT ["/usr/bin/hookline"]
CMD ["serve"]
