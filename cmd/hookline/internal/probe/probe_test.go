package probe_test

import (
	"context"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	standardwebhooks "github.com/standard-webhooks/standard-webhooks/libraries/go"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/hookline/hookline/cmd/hookline/internal/probe"
	"github.com/hookline/hookline/policy"
	"github.com/hookline/hookline/signature"
)

const secret = "whsec_c2VjcmV0IG9mIHRoZSBwcm9iZSdzIHRlc3Rz"

// receiver is correct at its zero value; each field adds a fault.
type receiver struct {
	trustsAll, ignoresTime bool
	onDuplicate, onRefusal int
}

func (f receiver) handler(t *testing.T) http.HandlerFunc {
	t.Helper()
	verifier, err := standardwebhooks.NewWebhook(secret)
	require.NoError(t, err)
	verify := verifier.Verify
	if f.ignoresTime {
		verify = verifier.VerifyIgnoringTimestamp
	}
	var seen sync.Map
	return func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		if _, duplicate := seen.LoadOrStore(r.Header.Get("Webhook-Id"), true); duplicate {
			w.WriteHeader(max(f.onDuplicate, http.StatusOK))
		} else if !f.trustsAll && verify(body, r.Header) != nil {
			if f.onRefusal == 0 {
				w.WriteHeader(http.StatusUnauthorized)
				return
			}
			w.WriteHeader(f.onRefusal)
		}
	}
}

func serve(t *testing.T, handler http.HandlerFunc) probe.Config {
	t.Helper()
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return probe.Config{URL: server.URL, Secret: secret, Policy: policy.Default()}
}

func run(t *testing.T, cfg probe.Config, verdicts string) string {
	t.Helper()
	report, err := probe.Run(t.Context(), cfg)
	require.NoError(t, err)
	var table strings.Builder
	require.NoError(t, report.WriteTable(&table))
	var got []string
	for _, result := range report.Results {
		got = append(got, string(result.Verdict))
	}
	assert.Equal(t, verdicts, strings.Join(got, " "), table.String())
	assert.Equal(t, !strings.Contains(verdicts, "fail"), report.Passed())
	return table.String()
}

func TestEachFaultFailsItsOwnCheck(t *testing.T) {
	for fault, verdicts := range map[receiver]string{
		{}:                  "pass pass pass pass pass",
		{onDuplicate: 409}:  "pass fail pass pass pass",
		{trustsAll: true}:   "pass pass fail fail pass",
		{ignoresTime: true}: "pass pass pass fail pass",
		{onRefusal: 302}:    "pass pass pass pass fail",
		{onRefusal: 500}:    "pass pass pass pass pass",
	} {
		run(t, serve(t, fault.handler(t)), verdicts)
	}
}

func TestAWrongSecretPassesNothingByAccident(t *testing.T) {
	cfg := serve(t, receiver{}.handler(t))
	cfg.Secret = "another"
	assert.Regexp(t, `valid delivery +FAIL +401 .*check that the secret`, run(t, cfg, "fail skip skip skip pass"))
}

func TestAFormatWithoutATimestampCannotBeStale(t *testing.T) {
	cfg := serve(t, receiver{ignoresTime: true}.handler(t))
	cfg.Signature = signature.GitHub
	run(t, cfg, "pass pass pass skip pass")
	cfg.Signature = signature.Stripe
	run(t, cfg, "pass pass pass fail pass")
}

func TestRedirectsAreNotFollowed(t *testing.T) {
	var requests atomic.Int32
	run(t, serve(t, func(w http.ResponseWriter, r *http.Request) {
		requests.Add(1)
		http.Redirect(w, r, "/elsewhere", http.StatusFound)
	}), "fail skip skip skip fail")
	assert.EqualValues(t, 1, requests.Load())
}

func TestASlowReceiverMissesTheDeadline(t *testing.T) {
	cfg := serve(t, func(_ http.ResponseWriter, r *http.Request) {
		_, _ = io.Copy(io.Discard, r.Body)
		<-r.Context().Done()
	})
	cfg.Policy.Timeout = policy.Duration(300 * time.Millisecond)
	cfg.Policy.ConnectTimeout = cfg.Policy.Timeout
	assert.Contains(t, run(t, cfg, "fail skip skip skip skip"), "no response within the deadline of 300ms")
}

func TestAStalledHandshakeMissesTheConnectLimit(t *testing.T) {
	listener, err := new(net.ListenConfig).Listen(t.Context(), "tcp", "127.0.0.1:0")
	require.NoError(t, err)
	t.Cleanup(func() { _ = listener.Close() })
	cfg := probe.Config{URL: "https://" + listener.Addr().String(), Secret: secret, Policy: policy.Default()}
	cfg.Policy.ConnectTimeout = policy.Duration(50 * time.Millisecond)
	assert.Contains(t, run(t, cfg, "fail skip skip skip skip"), "connect limit of 50ms")
}

func TestCredentialsAreSentButNeverPrinted(t *testing.T) {
	const target = "/a%2Fb?token=CANARY&z=x%2By&flag"
	cfg := serve(t, func(_ http.ResponseWriter, r *http.Request) {
		user, password, _ := r.BasicAuth()
		assert.Equal(t, []string{target, "user", "CANARY@", "CANARY"}, []string{r.RequestURI, user, password, r.Header.Get("X-Api-Key")})
		panic(http.ErrAbortHandler)
	})
	cfg.URL = strings.Replace(cfg.URL, "//", "//user:CANARY%40@", 1) + target
	cfg.Headers = map[string]string{"X-Api-Key": "CANARY"}
	table := run(t, cfg, "fail skip skip skip skip")
	assert.Contains(t, table, "connection failed")
	assert.NotContains(t, table, "CANARY")
}

func TestBadConfigIsAnErrorAndNotAVerdict(t *testing.T) {
	good := serve(t, receiver{}.handler(t))
	for want, spoil := range map[string]func(*probe.Config){
		"url:":           func(c *probe.Config) { c.URL += "/%zz?token=CANARY" },
		"http or https":  func(c *probe.Config) { c.URL = strings.TrimPrefix(c.URL, "http://") },
		"secret:":        func(c *probe.Config) { c.Secret = "" },
		"policy.timeout": func(c *probe.Config) { c.Policy = policy.Policy{} },
		"headers:":       func(c *probe.Config) { c.Headers = map[string]string{"Host": "CANARY"} },
	} {
		cfg := good
		spoil(&cfg)
		_, err := probe.Run(t.Context(), cfg)
		require.ErrorContains(t, err, want)
		assert.NotContains(t, err.Error(), "CANARY")
	}
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	_, err := probe.Run(ctx, good)
	assert.ErrorIs(t, err, context.Canceled)
}
