package backup

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go"
)

const (
	apiTimeout = 30 * time.Second
	// NATS sends a window ahead, and gives up when no piece is acknowledged for five seconds.
	pieceBytes  = 128 << 10
	windowBytes = 4 << 20
)

// snapshot is a stream as JetStream sends it. It ends at the message that was last
// when it began, but reads as it goes: what is removed meanwhile is missing from it.
type snapshot struct {
	server.JSApiStreamRestoreRequest
	pieces *nats.Subscription
}

func startSnapshot(ctx context.Context, conn *nats.Conn, stream string, withConsumers bool) (*snapshot, error) {
	pieces, err := conn.SubscribeSync(conn.NewInbox())
	if err != nil {
		return nil, err
	}
	var answer server.JSApiStreamSnapshotResponse
	err = call(ctx, conn, fmt.Sprintf(server.JSApiStreamSnapshotT, stream), server.JSApiStreamSnapshotRequest{
		DeliverSubject: pieces.Subject, NoConsumers: !withConsumers, ChunkSize: pieceBytes, WindowSize: windowBytes,
	}, &answer)
	if err == nil && (answer.Config == nil || answer.State == nil) {
		err = errors.New("NATS did not describe the stream")
	}
	if err != nil {
		return nil, errors.Join(err, pieces.Unsubscribe())
	}
	return &snapshot{server.JSApiStreamRestoreRequest{Config: *answer.Config, State: *answer.State}, pieces}, nil
}

// next returns no bytes at the end.
func (s *snapshot) next(ctx context.Context) ([]byte, error) {
	ctx, cancel := context.WithTimeout(ctx, apiTimeout)
	defer cancel()
	piece, err := s.pieces.NextMsgWithContext(ctx)
	if err != nil {
		return nil, err
	}
	if status := piece.Header.Get("Status"); status != "" && status != "204" {
		return nil, fmt.Errorf("NATS stopped the snapshot: %s", piece.Header.Get("Description"))
	}
	if piece.Reply != "" {
		err = piece.Respond(nil)
	}
	return piece.Data, err
}

// take returns up to limit pieces, and whether they are the last.
func (s *snapshot) take(ctx context.Context, limit int) (pieces [][]byte, ended bool, err error) {
	for len(pieces) < limit {
		piece, err := s.next(ctx)
		if err != nil || len(piece) == 0 {
			return pieces, true, err
		}
		pieces = append(pieces, piece)
	}
	return pieces, false, nil
}

func (s *snapshot) close() { _ = s.pieces.Unsubscribe() }

type apiAnswer interface{ ToError() error }

func call[Request server.JSApiStreamSnapshotRequest | server.JSApiStreamRestoreRequest](
	ctx context.Context, conn *nats.Conn, subject string, request Request, answer apiAnswer,
) error {
	body, err := json.Marshal(&request)
	if err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, apiTimeout)
	defer cancel()
	return exchange(ctx, conn, subject, body, answer)
}

// exchange takes an empty reply for a success.
func exchange(ctx context.Context, conn *nats.Conn, subject string, body []byte, answer apiAnswer) error {
	reply, err := conn.RequestWithContext(ctx, subject, body)
	if err != nil || len(reply.Data) == 0 {
		return err
	}
	if err := json.Unmarshal(reply.Data, answer); err != nil {
		return err
	}
	return answer.ToError()
}
