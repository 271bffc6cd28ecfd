package server

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"time"

	"github.com/jackc/pgx/v5/pgconn"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/hookline/hookline/internal/broker"
	"github.com/hookline/hookline/internal/views"
)

const (
	// viewsKey, in the lease bucket, says which views the running copies keep.
	viewsKey    = "views"
	sharedViews = "postgres"
	// claimPatience outlasts the claim of a copy that was killed.
	claimPatience = 6 * time.Second
)

var errOtherViews = errors.New("another copy on this NATS keeps other views, and retention can clean only one set; " +
	"give every copy the same --database-url, or leave projector and query out of this one's --services")

func (s *Server) openViews(ctx context.Context) error {
	if !s.settings.runs(serviceProjector) && !s.settings.runs(serviceQuery) {
		return nil
	}
	err := s.await(ctx, "the database", databaseNotReady, func() (err error) {
		s.views, err = views.Open(ctx, views.Config{Dir: s.dir.Path, URL: s.settings.DatabaseURL, RecordID: s.broker.RecordID, Payloads: s.payloads, Log: s.log})
		return err
	})
	if err != nil {
		return err
	}
	s.closers = append(s.closers, func() { _ = s.views.Close() })
	if !s.broker.Shared() {
		return nil
	}
	return s.withNATS(ctx, func() error { return s.claimViews(ctx) })
}

// databaseNotReady tells a PostgreSQL that is down, starting or full from one that refuses us.
func databaseNotReady(err error) bool {
	if refusal, ok := errors.AsType[*pgconn.PgError](err); ok {
		const tooManyConnections, shuttingDownOrStarting = "53300", "57P0"
		return refusal.Code == tooManyConnections || strings.HasPrefix(refusal.Code, shuttingDownOrStarting)
	}
	_, dns := errors.AsType[*net.DNSError](err)
	op, network := errors.AsType[*net.OpError](err)
	_, connecting := errors.AsType[*pgconn.ConnectError](err)
	return dns || (network && op.Op != "remote error") ||
		(connecting && (errors.Is(err, context.DeadlineExceeded) || errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF)))
}

// claimViews refuses to run beside a copy with other views. Only one projector
// is active, so the other's views would stand still, and keep what has expired.
func (s *Server) claimViews(ctx context.Context) error {
	leases, err := s.broker.JS.KeyValue(ctx, broker.LeaseBucket)
	if err != nil {
		return fmt.Errorf("open bucket %s: %w", broker.LeaseBucket, err)
	}
	own := s.viewsName()
	for deadline := time.Now().Add(claimPatience); ; {
		if err = claim(ctx, leases, own); err == nil {
			break
		}
		if !errors.Is(err, errOtherViews) || time.Now().After(deadline) {
			return err
		}
		if err := broker.Sleep(ctx, 200*time.Millisecond); err != nil {
			return err
		}
	}

	holding, release := context.WithCancel(context.WithoutCancel(ctx))
	var renewing sync.WaitGroup
	renewing.Go(func() {
		for broker.Sleep(holding, time.Second) == nil {
			s.viewsContested.Store(errors.Is(claim(holding, leases, own), errOtherViews))
		}
	})
	s.closers = append(s.closers, func() {
		release()
		renewing.Wait()
	})
	return nil
}

// viewsName is the same after a restart, and for no other SQLite, since a data dir is locked.
func (s *Server) viewsName() string {
	if s.settings.DatabaseURL != "" {
		return sharedViews
	}
	host, _ := os.Hostname()
	dir, _ := filepath.Abs(s.dir.Path)
	return fmt.Sprintf("sqlite %x", sha256.Sum256([]byte(host+":"+dir)))
}

func claim(ctx context.Context, leases jetstream.KeyValue, own string) error {
	_, err := leases.Create(ctx, viewsKey, []byte(own))
	if !broker.IsConflict(err) {
		return err
	}
	holder, err := leases.Get(ctx, viewsKey)
	if err != nil {
		return err
	}
	if string(holder.Value()) != own {
		return errOtherViews
	}
	_, err = leases.PutString(ctx, viewsKey, own)
	return err
}
