package upgrade

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/hookline/hookline/internal/broker"
)

const (
	// ConnectionsSubject lists an account's connections. The upgrade goes on without the right to it.
	ConnectionsSubject = "$SYS.REQ.ACCOUNT.PING.CONNZ"
	// copyName is the name of a running copy's connection.
	copyName = "hookline"
	// lookInterval outlasts the moment between two of a copy's pulls, or two of its consumers.
	lookInterval = time.Second
	// answerTime is how long the servers of a cluster have to list their connections.
	answerTime = 500 * time.Millisecond
)

// OlderCopiesError says that copies of an earlier format still use the streams.
type OlderCopiesError struct {
	Count int
	// Connections are their addresses as NATS sees them, if the user may ask.
	Connections []string
	// Roles are those that they hold.
	Roles []string
}

func (e *OlderCopiesError) Error() string {
	text := fmt.Sprintf("older copies of Hookline still use this NATS account: %d running", e.Count)
	if len(e.Connections) > 0 {
		text += "; connected from " + strings.Join(e.Connections, ", ")
	}
	if len(e.Roles) > 0 {
		text += "; holding the roles " + strings.Join(e.Roles, ", ")
	}
	return text + "; stop them all, and this copy goes on by itself"
}

// Blocked reports whether err is an [*OlderCopiesError].
func Blocked(err error) bool {
	_, ok := errors.AsType[*OlderCopiesError](err)
	return ok
}

// countCopies is [CountCopies] that looks twice before it says none.
func countCopies(ctx context.Context, js jetstream.JetStream) (int, error) {
	if count, err := CountCopies(ctx, js); err != nil || count > 0 {
		return count, err
	}
	if err := broker.Sleep(ctx, lookInterval); err != nil {
		return 0, err
	}
	return CountCopies(ctx, js)
}

// CountCopies counts the copies that have started, but for one that is between two pulls. Whatever its
// version and services, each follows the config bucket, and so keeps a pull waiting on a consumer of its own.
func CountCopies(ctx context.Context, js jetstream.JetStream) (count int, err error) {
	config, err := js.Stream(ctx, "KV_"+broker.ConfigBucket)
	if errors.Is(err, jetstream.ErrStreamNotFound) {
		return 0, nil
	}
	if err == nil {
		consumers := config.ListConsumers(ctx)
		for consumer := range consumers.Info() {
			if consumer.NumWaiting > 0 {
				count++
			}
		}
		err = consumers.Err()
	}
	if err != nil {
		return 0, fmt.Errorf("look for older copies: %w", err)
	}
	return count, nil
}

// heldRoles returns as many as it can read, since they only add to a message.
func heldRoles(ctx context.Context, js jetstream.JetStream) (roles []string) {
	const prefix = "$KV." + broker.LeaseBucket + "."
	leases, err := js.Stream(ctx, "KV_"+broker.LeaseBucket)
	if err != nil {
		return nil
	}
	info, err := leases.Info(ctx, jetstream.WithSubjectFilter(prefix+">"))
	if err != nil {
		return nil
	}
	for subject := range info.State.Subjects {
		// A role's lease names its holder. One that was released is empty.
		if lease, err := leases.GetLastMsgForSubject(ctx, subject); err == nil && len(lease.Data) > 0 {
			roles = append(roles, strings.TrimPrefix(subject, prefix))
		}
	}
	slices.Sort(roles)
	return roles
}

// listConnections returns the addresses of the running copies, and whether any server answered.
func listConnections(ctx context.Context, conn *nats.Conn) (addresses []string, answered bool) {
	answers, err := conn.SubscribeSync(conn.NewInbox())
	if err != nil {
		return nil, false
	}
	defer answers.Unsubscribe() //nolint:errcheck // The connection may be closed.
	ctx, cancel := context.WithTimeout(ctx, answerTime)
	defer cancel()
	for err = conn.PublishRequest(ConnectionsSubject, answers.Subject, nil); err == nil; {
		var reply *nats.Msg
		var answer server.ServerAPIConnzResponse
		if reply, err = answers.NextMsgWithContext(ctx); err != nil || json.Unmarshal(reply.Data, &answer) != nil || answer.Data == nil {
			continue
		}
		answered = true
		for _, c := range answer.Data.Conns {
			if c.Name == copyName {
				addresses = append(addresses, net.JoinHostPort(c.IP, strconv.Itoa(c.Port)))
			}
		}
	}
	slices.Sort(addresses)
	return addresses, answered
}
