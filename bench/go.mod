module github.com/hookline/hookline/bench

go 1.26.0

require (
	github.com/nats-io/nats.go v1.56.0
	github.com/prometheus/procfs v0.23.0
	github.com/hookline/hookline v0.0.0
	github.com/synadia-io/orbit.go/jetstreamext v0.4.0
	golang.org/x/sync v0.25.0
)

require (
	github.com/klauspost/compress v1.20.4 // indirect
	github.com/nats-io/nkeys v0.4.17 // indirect
	github.com/nats-io/nuid v1.0.1 // indirect
	github.com/synadia-io/orbit.go/natsext v0.1.3 // indirect
	golang.org/x/crypto v0.61.0 // indirect
	golang.org/x/sys v0.51.0 // indirect
)

replace github.com/hookline/hookline => ../
