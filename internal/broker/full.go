package broker

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"syscall"

	"github.com/nats-io/nats.go/jetstream"
)

// ErrFull is returned by a write for which there is no room.
var ErrFull = errors.New("the disk or JetStream's storage is full")

// storageRefusals are the server's and the account's.
var storageRefusals = []jetstream.ErrorCode{10023, 10002}

// markFull adds [ErrFull] to a refusal that means it.
func markFull(err error) error {
	refusal, ok := errors.AsType[*jetstream.APIError](err)
	// A store that fails has one code for every cause.
	if ok && (slices.Contains(storageRefusals, refusal.ErrorCode) || strings.Contains(refusal.Description, syscall.ENOSPC.Error())) {
		return fmt.Errorf("%w: %w", ErrFull, err)
	}
	return err
}
