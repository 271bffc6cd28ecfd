package server

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"

	"github.com/nats-io/nats.go/jetstream"
	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"

	"github.com/hookline/hookline/internal/datadir"
	"github.com/hookline/hookline/internal/keyring"
	"github.com/hookline/hookline/internal/upgrade"
	"github.com/hookline/hookline/internal/vault"
)

// checkAndUpgrade refuses the wrong key before anything is written, since an upgrade cannot be undone.
func (s *Server) checkAndUpgrade(up *upgrade.Upgrade) func(context.Context, jetstream.JetStream) error {
	return func(ctx context.Context, js jetstream.JetStream) error {
		if err := s.keys.Check(ctx, js); err != nil {
			return s.refuseKey(err)
		}
		return up.Run(ctx, js)
	}
}

// refuseKey leaves no key behind that was generated only to be refused, and points to one that was generated earlier.
func (s *Server) refuseKey(err error) error {
	switch {
	case !errors.Is(err, vault.ErrWrongKey):
		return err
	case s.earlierKey == "":
		return errors.Join(err, s.dir.ForgetKey(s.Credentials.EncryptionKey))
	case s.earlierKey != s.Credentials.EncryptionKey && s.earlierKey != s.settings.PreviousEncryptionKey:
		return fmt.Errorf("%w (%s holds a generated key)", err, filepath.Join(s.dir.Path, datadir.CredentialsFile))
	}
	return err
}

// joinKeys makes the vault ready for use, and adds this copy's part in a rotation.
func (s *Server) joinKeys(ctx context.Context) error {
	var member *keyring.Member
	err := s.withNATS(ctx, func() (err error) {
		member, err = s.keys.Join(ctx, s.broker)
		return err
	})
	if err != nil {
		return s.refuseKey(err)
	}
	s.vault, s.closers = s.keys.Vault, append(s.closers, member.Leave)

	needed := promauto.With(s.metrics.Registry).NewGauge(prometheus.GaugeOpts{
		Name: "hookline_previous_key_needed", Help: "1 until a rotation is done with --previous-encryption-key.",
	})
	if member.Rotates() {
		needed.Set(1)
	}
	s.tasks = append(s.tasks, func(ctx context.Context) error {
		return member.Run(ctx, keyring.Rotation{
			Reseal:      s.registry.Reseal,
			CountCopies: func(ctx context.Context) (int, error) { return upgrade.CountCopies(ctx, s.broker.JS) },
			Finished: func() error {
				err := s.dir.ForgetKey(s.settings.PreviousEncryptionKey)
				if err == nil {
					needed.Set(0)
				}
				return err
			},
			Log: s.log,
		})
	})
	return nil
}
