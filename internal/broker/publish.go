package broker

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
	"github.com/nats-io/nuid"

	"github.com/hookline/hookline/internal/puback"
)

const (
	// minAtomicBatch is where a batch, at four fsyncs and a staging directory,
	// becomes cheaper than an fsync for each message.
	minAtomicBatch = 8
	// batchHeaderBytes bounds what publishAtomic adds to a message.
	batchHeaderBytes = 128
)

// batchRefusals store nothing, and do not apply to single writes.
var batchRefusals = []jetstream.ErrorCode{
	puback.ErrIDInProcess.ErrorCode,
	10201, // An id is a duplicate. Single writes tell which.
	10176, // Incomplete, which is also the answer once an earlier message of the batch was refused.
	10199, // Larger than this server allows.
	10210, // Too many batches are open, as any publisher can cause.
	10174, // The stream takes no batches.
}

// conflicts refuse a message, and its batch, whose subject is not at the sequence that it expects.
var conflicts = []jetstream.ErrorCode{10071, 10164}

func refusedWith(err error, codes []jetstream.ErrorCode) bool {
	refusal, ok := errors.AsType[*jetstream.APIError](err)
	return ok && slices.Contains(codes, refusal.ErrorCode)
}

// publish stores msgs in order, in batches that JetStream accepts.
func (w *writer) publish(msgs []*nats.Msg) ([]Ack, error) {
	acks := make([]Ack, 0, len(msgs))
	for len(msgs) > 0 {
		var n, bytes int
		for n < min(len(msgs), maxBatchMessages) && bytes < maxBatchBytes {
			n, bytes = n+1, bytes+len(msgs[n].Data)
		}
		stored, err := w.publishBatch(msgs[:n])
		if err != nil {
			return nil, err
		}
		acks, msgs = append(acks, stored...), msgs[len(stored):]
		if w.gapless && acks[len(acks)-1].pending {
			return append(acks, slices.Repeat([]Ack{{pending: true}}, len(msgs))...), nil
		}
	}
	return acks, nil
}

func (w *writer) publishBatch(msgs []*nats.Msg) ([]Ack, error) {
	if (w.atomic && len(msgs) >= minAtomicBatch) || (w.gapless && len(msgs) > 1) {
		acks, err := w.publishAtomic(msgs)
		if !refusedWith(err, batchRefusals) && !refusedWith(err, conflicts) {
			return acks, err
		}
	}
	if w.sole && len(msgs) > 2 && !slices.ContainsFunc(msgs, hasID) {
		return w.publishRun(msgs)
	}
	if w.gapless {
		return w.publishInTurn(msgs)
	}
	return w.publishEach(msgs)
}

func hasID(m *nats.Msg) bool { return m.Header.Get(jetstream.MsgIDHeader) != "" }

func (w *writer) publishEach(msgs []*nats.Msg) ([]Ack, error) {
	return w.publishAsking(msgs, func(int) bool { return true })
}

// publishInTurn sends each message once the one before it is stored, and so ends at one that is pending.
func (w *writer) publishInTurn(msgs []*nats.Msg) (acks []Ack, err error) {
	for one := range slices.Chunk(msgs, 1) {
		stored, err := w.publishEach(one)
		if err != nil {
			return nil, err
		}
		if acks = append(acks, stored...); stored[0].pending {
			break
		}
	}
	return acks, nil
}

// publishRun asks only where the first and the last message were stored. With
// no other writer, the distance between them shows that all the rest were too.
func (w *writer) publishRun(msgs []*nats.Msg) ([]Ack, error) {
	ends, err := w.publishAsking(msgs, func(i int) bool { return i == 0 || i == len(msgs)-1 })
	if err != nil {
		return nil, err
	}
	if stored := ends[1].Sequence - ends[0].Sequence + 1; stored != uint64(len(msgs)) {
		return nil, fmt.Errorf("NATS stored %d of a run of %d messages", stored, len(msgs))
	}
	return acksThrough(ends[1].Sequence, len(msgs)), nil
}

// publishAsking returns the acknowledgments of the messages for which it asked.
func (w *writer) publishAsking(msgs []*nats.Msg, ask func(index int) bool) ([]Ack, error) {
	var futures []jetstream.PubAckFuture
	for i, m := range msgs {
		if !ask(i) {
			if err := w.js.Conn().PublishMsg(m); err != nil {
				return nil, err
			}
			continue
		}
		future, err := puback.Send(w.js, m)
		if err != nil {
			return nil, err
		}
		futures = append(futures, future)
	}
	acks := make([]Ack, len(futures))
	for i, future := range futures {
		select {
		case ack := <-future.Ok():
			acks[i] = Ack{Sequence: ack.Sequence, Duplicate: ack.Duplicate}
		case err := <-future.Err():
			acks[i] = Ack{Conflict: refusedWith(err, conflicts), pending: errors.Is(err, puback.ErrIDInProcess)}
			if !acks[i].Conflict && !acks[i].pending {
				return nil, err
			}
		}
	}
	return acks, nil
}

// publishAtomic speaks JetStream's atomic batch protocol: numbered messages,
// of which only the last asks for an answer.
func (w *writer) publishAtomic(msgs []*nats.Msg) ([]Ack, error) {
	conn, id := w.js.Conn(), []string{nuid.Next()}
	out := nats.Msg{Header: nats.Header{}}
	var reply *nats.Msg
	for i, m := range msgs {
		clear(out.Header)
		maps.Copy(out.Header, m.Header)
		out.Subject, out.Data = m.Subject, m.Data
		out.Header["Nats-Batch-Id"] = id
		out.Header.Set("Nats-Batch-Sequence", strconv.Itoa(i+1))
		var err error
		if i < len(msgs)-1 {
			err = conn.PublishMsg(&out)
		} else {
			out.Header.Set("Nats-Batch-Commit", "1")
			reply, err = conn.RequestMsg(&out, writeTimeout)
		}
		if err != nil {
			return nil, err
		}
	}

	var answer struct {
		Error *jetstream.APIError `json:"error"`
		Last  uint64              `json:"seq"`
		Count int                 `json:"count"`
	}
	if err := json.Unmarshal(reply.Data, &answer); err != nil {
		return nil, fmt.Errorf("read acknowledgment: %w", err)
	}
	if answer.Error != nil {
		return nil, answer.Error
	}
	if answer.Count != len(msgs) {
		return nil, fmt.Errorf("NATS acknowledged %d of a batch of %d", answer.Count, len(msgs))
	}
	return acksThrough(answer.Last, len(msgs)), nil
}

// acksThrough acknowledges count messages in a row.
func acksThrough(last uint64, count int) []Ack {
	acks := make([]Ack, count)
	for i := count - 1; i >= 0; i-- {
		acks[i].Sequence = last
		last--
	}
	return acks
}
