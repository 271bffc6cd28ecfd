// Package puback has what the server and the client share in publishing many JetStream messages at once.
package puback

import (
	"context"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
)

// ErrIDInProcess is a replicated stream's refusal of a message whose id belongs to one that it has not committed yet.
var ErrIDInProcess = &jetstream.APIError{Code: 409, ErrorCode: 10158, Description: "duplicate message id is in process"}

// Send publishes m once. The library would resend a refused message behind
// later ones, out of order. It also writes to the message that it is given, hence the copy.
func Send(js jetstream.JetStream, m *nats.Msg) (jetstream.PubAckFuture, error) {
	return js.PublishMsgAsync(&nats.Msg{Subject: m.Subject, Header: m.Header, Data: m.Data}, jetstream.WithRetryAttempts(0))
}

// Settle returns store's answer to each of msgs. Those whose answer is pending, as after [ErrIDInProcess],
// are stored again. An id that is never committed stays in process, so it gives up after about 4 s of pauses.
func Settle[A interface{ Pending() bool }](ctx context.Context, msgs []*nats.Msg, store func([]*nats.Msg) ([]A, error)) ([]A, error) {
	const longestPause = 2048 * time.Millisecond
	answers, err := store(msgs)
	if err != nil {
		return nil, err
	}
	for pause := time.Millisecond; ; pause *= 2 {
		var places []int
		var pending []*nats.Msg
		for i, answer := range answers {
			if answer.Pending() {
				places, pending = append(places, i), append(pending, msgs[i])
			}
		}
		if len(pending) == 0 {
			return answers, nil
		}
		if pause > longestPause {
			return nil, ErrIDInProcess
		}
		select {
		case <-time.After(pause):
		case <-ctx.Done():
			return nil, ctx.Err()
		}
		again, err := store(pending)
		if err != nil {
			return nil, err
		}
		for i, place := range places {
			answers[place] = again[i]
		}
	}
}
