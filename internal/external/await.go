package external

import (
	"context"
	"errors"
	"io"
	"net"
	"slices"
	"time"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/hookline/hookline/internal/broker"
)

const (
	retryInterval = 500 * time.Millisecond
	// RemindInterval is how often whoever waits says what for.
	RemindInterval = 10 * time.Second
)

// Await tries until it succeeds, or fails in a way that waiting cannot cure. It tells waiting of each other failure.
func Await(ctx context.Context, notReady func(error) bool, waiting func(error), try func() error) error {
	for {
		err := try()
		if err == nil || ctx.Err() != nil || !notReady(err) {
			return err
		}
		waiting(err)
		if err := broker.Sleep(ctx, retryInterval); err != nil {
			return err
		}
	}
}

// passing are the refusals of a cluster that is still forming, or in which copies create the same stream at once.
var passing = []jetstream.ErrorCode{
	10004, // Incomplete results.
	noPeers,
	10008, // Temporarily unavailable.
	10009, // Not the leader.
	10118, // Stream offline.
	jetstream.JSErrCodeStreamNameInUse,
	jetstream.JSErrCodeStreamNotFound,
	jetstream.JSErrCodeJetStreamNotEnabled,
}

// NotReady reports whether waiting may cure err, as it will not cure wrong credentials.
func NotReady(err error) bool {
	if isTLS(err) {
		return false
	}
	if code, _ := refusalOf(err); code != 0 {
		return slices.Contains(passing, code)
	}
	_, network := errors.AsType[*net.OpError](err)
	_, dns := errors.AsType[*net.DNSError](err)
	return network || dns || slices.ContainsFunc([]error{
		nats.ErrNoServers, nats.ErrTimeout, nats.ErrNoResponders, nats.ErrConnectionClosed, nats.ErrDisconnected, nats.ErrReconnectBufExceeded,
		jetstream.ErrJetStreamNotEnabled, jetstream.ErrNoStreamResponse, jetstream.ErrBucketExists, jetstream.ErrBucketNotFound, jetstream.ErrKeyNotFound,
		context.DeadlineExceeded, io.EOF,
	}, func(kind error) bool { return errors.Is(err, kind) })
}

// refusalOf returns zero unless err is JetStream's answer.
func refusalOf(err error) (code jetstream.ErrorCode, description string) {
	if refusal, ok := errors.AsType[*jetstream.APIError](err); ok {
		return refusal.ErrorCode, refusal.Description
	}
	if refusal, ok := errors.AsType[*server.ApiError](err); ok { // To a request that the client has no call for.
		return jetstream.ErrorCode(refusal.ErrCode), refusal.Description
	}
	return 0, ""
}
