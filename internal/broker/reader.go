package broker

import "github.com/nats-io/nats.go/jetstream"

// Reader lets a stream that the broker does not write to be followed.
func (b *Broker) Reader(stream jetstream.Stream) *Stream {
	return &Stream{Stream: stream, name: stream.CachedInfo().Config.Name, broker: b, public: true}
}
