package puback_test

import (
	"context"
	"testing"
	"testing/synctest"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/stretchr/testify/require"

	"github.com/hookline/hookline/internal/puback"
)

// answer names its message, and is empty while that is pending.
type answer string

func (a answer) Pending() bool { return a == "" }

func TestOnlyWhatIsPendingIsStoredAgainAndNotForEver(t *testing.T) {
	for name, c := range map[string]struct {
		lasts, deadline, takes time.Duration
		want                   error
	}{
		"not pending":     {0, time.Hour, 0, nil},
		"committed":       {100 * time.Millisecond, time.Hour, 127 * time.Millisecond, nil},
		"never committed": {time.Hour, time.Hour, 4095 * time.Millisecond, puback.ErrIDInProcess},
		"given up":        {time.Hour, time.Second, time.Second, context.DeadlineExceeded},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				ctx, cancel := context.WithTimeout(t.Context(), c.deadline)
				defer cancel()
				began, sent := time.Now(), map[string]int{}
				answers, err := puback.Settle(ctx, []*nats.Msg{{Subject: "a"}, {Subject: "repeat"}, {Subject: "b"}}, func(msgs []*nats.Msg) ([]answer, error) {
					answers := make([]answer, len(msgs))
					for i, m := range msgs {
						if sent[m.Subject]++; m.Subject != "repeat" || time.Since(began) >= c.lasts {
							answers[i] = answer(m.Subject)
						}
					}
					return answers, nil
				})
				require.ErrorIs(t, err, c.want)
				require.Equal(t, c.takes, time.Since(began))
				require.Equal(t, []int{1, 1}, []int{sent["a"], sent["b"]})
				if c.want == nil {
					require.Equal(t, []answer{"a", "repeat", "b"}, answers)
				}
			})
		})
	}
}
