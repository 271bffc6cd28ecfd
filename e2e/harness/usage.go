package harness

import (
	"net/http"

	"github.com/stretchr/testify/require"

	"github.com/hookline/hookline/events"
)

// Usage is what an invoice is made of.
type Usage struct{ Events, Deliveries, Attempts, Bytes int }

// Used adds up the usage of the last 30 days.
func (c *Client) Used() (sum Usage) {
	c.t.Helper()
	var days []Usage
	c.Must(http.StatusOK, "GET", "/api/Usage?step=1d", nil, &days)
	for _, day := range days {
		sum = Usage{sum.Events + day.Events, sum.Deliveries + day.Deliveries, sum.Attempts + day.Attempts, sum.Bytes + day.Bytes}
	}
	return sum
}

// RequireCounted requires that the usage is that of logs and no more, and that there is no backlog.
func (c *Client) RequireCounted(logs []events.Log) {
	c.t.Helper()
	want, seen := Usage{Deliveries: len(logs)}, map[string]bool{}
	for _, log := range logs {
		if want.Attempts += len(log.WebhookAttempts); !seen[log.EventID] {
			want.Events, want.Bytes, seen[log.EventID] = want.Events+1, want.Bytes+len(log.Data), true
		}
	}
	require.Equal(c.t, want, c.Used())
	require.JSONEq(c.t, "[]", string(c.Must(http.StatusOK, "GET", "/api/Backlog", nil, nil).Body))
}
