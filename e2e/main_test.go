// Package e2e_test tries the real binary, as a process, the way that its users do.
// The machine may be busy, so they hold it to "never early" alone. services/dispatcher/timing has the exact times, on a given clock.
package e2e_test

import (
	"flag"
	"net/http"
	"strconv"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/hookline/hookline/e2e/harness"
	"github.com/hookline/hookline/events"
)

type object = harness.Object

func TestMain(m *testing.M) {
	// These tests mostly wait, so the default of one a core would idle. -parallel still outranks this.
	_ = flag.Set("test.parallel", "10")
	m.Run()
}

// cases runs each as a parallel subtest, in a scheme of its own on one server.
func cases(t *testing.T, s *harness.Server, all map[string]func(*testing.T, *harness.Client)) {
	for name, run := range all {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			run(t, s.NewScheme(t))
		})
	}
}

// waits is a policy that retries every failure after exactly these waits.
func waits(schedule ...string) object { return object{"schedule": append([]string{}, schedule...)} }

// receive adds a webhook with a receiver of its own.
func receive(t *testing.T, c *harness.Client, script harness.Script, fields object) (*harness.Receiver, harness.Webhook) {
	t.Helper()
	r := harness.NewReceiver(t, script)
	return r, c.AddWebhook(r.URL, fields)
}

// gated answers by script, but not before open is closed.
func gated(open <-chan struct{}, script harness.Script) harness.Script {
	return func(w http.ResponseWriter, r harness.Request) {
		select {
		case <-open:
			script(w, r)
		case <-r.Gone:
		}
	}
}

func ended(a events.Attempt) time.Time {
	return a.CreatedDate.Add(time.Duration(a.DurationMs * float64(time.Millisecond)))
}

// codes has 0 for an attempt without a response.
func codes(log events.Log) (all []int) {
	for _, a := range log.WebhookAttempts {
		if all = append(all, 0); a.StatusCode != nil {
			all[len(all)-1] = *a.StatusCode
		}
	}
	return all
}

// numbers reads the payloads of PublishMany.
func numbers(t *testing.T, requests []harness.Request) (all []int) {
	t.Helper()
	for _, r := range requests {
		n, err := strconv.Atoi(r.Body)
		require.NoError(t, err)
		all = append(all, n)
	}
	return all
}

func upTo(count int) (all []int) {
	for n := range count {
		all = append(all, n)
	}
	return all
}

func requireNotEarly(t *testing.T, due, at time.Time) {
	t.Helper()
	require.False(t, at.Before(due), "%s early", due.Sub(at))
}

// requireNoMore gives a request that must not come until after the time when it would have.
func requireNoMore(t *testing.T, r *harness.Receiver, count int, due time.Time) {
	t.Helper()
	time.Sleep(time.Until(due) + 700*time.Millisecond)
	require.Len(t, r.Requests(), count)
}
