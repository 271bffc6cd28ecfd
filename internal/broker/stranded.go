package broker

import (
	"context"
	"slices"
	"strings"
	"time"

	"github.com/nats-io/nats.go"
)

const (
	// reachKey, in the lease bucket, is written only to see that writes get through.
	reachKey     = "reach"
	reachTimeout = time.Second
)

// leaveStrandedServers moves the connection off a server that has lost its
// cluster. Such a server still answers pings, so the client would stay for good.
func (b *Broker) leaveStrandedServers() {
	for ; !b.Conn.IsClosed(); time.Sleep(reachTimeout) {
		ctx, cancel := context.WithTimeout(context.Background(), reachTimeout)
		_, err := b.leases.Put(ctx, reachKey, nil)
		cancel()
		if err != nil && b.Conn.IsConnected() && b.isStranded() {
			b.cfg.Log.Warn().Msg("this NATS server cannot reach the others; moving to one of them")
			_ = b.Conn.ForceReconnect() // It fails only once the connection is closed.
		}
	}
}

// isStranded reports that two other servers are up, and that no message passes
// between any of them and this connection. An election alone does not look so.
func (b *Broker) isStranded() bool {
	own, up := b.Conn.ConnectedServerId(), []string(nil)
	for _, url := range strings.Split(b.cfg.URL, ",") {
		id, heard := b.callThrough(url)
		if id == "" || id == own || slices.Contains(up, id) {
			continue
		}
		if heard {
			return false
		}
		up = append(up, id)
	}
	return len(up) >= 2
}

// callThrough connects to url, and calls the broker's own connection from there. The id is empty if the server is down.
func (b *Broker) callThrough(url string) (serverID string, heard bool) {
	side, err := nats.Connect(url, slices.Concat(b.cfg.Options, []nats.Option{
		nats.CustomInboxPrefix(inboxPrefix), nats.NoReconnect(), nats.Timeout(reachTimeout),
	})...)
	if err != nil {
		return "", false
	}
	defer side.Close()
	if serverID = side.ConnectedServerId(); serverID == b.Conn.ConnectedServerId() {
		return serverID, true
	}
	_, err = side.Request(b.echo, nil, reachTimeout)
	return serverID, err == nil
}

// watchReach starts what only a cluster needs.
func (b *Broker) watchReach() error {
	b.echo = b.Conn.NewInbox()
	_, err := b.Conn.Subscribe(b.echo, func(m *nats.Msg) { _ = m.Respond(nil) }) // Silence is an answer too.
	if err == nil {
		go b.leaveStrandedServers()
	}
	return err
}
