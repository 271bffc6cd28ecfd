package roles_test

import (
	"context"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/hookline/hookline/internal/broker/brokertest"
	"github.com/hookline/hookline/internal/metrics"
	"github.com/hookline/hookline/internal/roles"
)

func TestABorrowedRoleStaysStillUntilItIsGivenBack(t *testing.T) {
	b := brokertest.New(t)
	r := roles.New(b, metrics.New().RoleActive)
	var working atomic.Bool
	started := make(chan struct{}, 4)
	brokertest.Run(t, func(ctx context.Context) error {
		return r.Run(ctx, roles.Ingest, func(ctx context.Context) error {
			working.Store(true)
			defer working.Store(false)
			started <- struct{}{}
			<-ctx.Done()
			return nil
		})
	})
	<-started
	lost := func(err error) { t.Error(err) }
	giveBack, err := r.Borrow(t.Context(), roles.Ingest, lost)
	require.NoError(t, err)
	require.False(t, working.Load())

	impatient, cancel := context.WithTimeout(t.Context(), 300*time.Millisecond)
	defer cancel()
	_, err = r.Borrow(impatient, roles.Ingest, lost)
	require.ErrorIs(t, err, context.DeadlineExceeded)
	require.Empty(t, started, "a borrower that gives up must not free the role")

	giveBack()
	<-started

	// A borrower that is killed never says that the role is free.
	require.NoError(t, b.Conn.Publish(roles.YieldPrefix+roles.Ingest, []byte("wanted")))
	<-started
}
