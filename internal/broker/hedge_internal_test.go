package broker

import (
	"context"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"
)

func TestARequestToAClusterIsRepeatedUntilOneIsAnswered(t *testing.T) {
	const never = time.Hour
	for name, c := range map[string]struct {
		replicas int
		delays   [3]time.Duration
		want     int64
	}{
		"the first two are dropped":     {3, [3]time.Duration{never, never, 0}, 2},
		"the link is only slow":         {3, [3]time.Duration{2 * time.Second, 2 * time.Second, 2 * time.Second}, 0},
		"a single server is asked once": {1, [3]time.Duration{2 * time.Second, 0, 0}, 0},
	} {
		synctest.Test(t, func(t *testing.T) {
			var asked atomic.Int64
			answered, err := hedge(t.Context(), &Broker{cfg: Config{Replicas: c.replicas}}, func(ctx context.Context) (int64, error) {
				n := asked.Add(1) - 1
				return n, Sleep(ctx, c.delays[n])
			})
			require.NoError(t, err, name)
			require.Equal(t, c.want, answered, name)
		})
	}
}
