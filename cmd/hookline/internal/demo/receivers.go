package demo

import (
	"context"
	"io"
	"math/rand/v2"
	"net"
	"net/http"
	"time"

	"github.com/google/uuid"

	"github.com/hookline/hookline/client"
	"github.com/hookline/hookline/signature"
)

// quickPolicy has waits short enough to watch.
const quickPolicy = `{"preset": "loyale", "schedule": ["2s", "5s", "15s"]}`

type receiver struct {
	name        string
	description string
	habit       string
	eventTypes  []string
	// answer gets only requests whose signature is good.
	answer http.HandlerFunc
}

var receivers = []receiver{
	{"healthy", "Warehouse", "answers 200", []string{"order.*", "customer.*"}, accept},
	{"flaky", "Accounting", "often refuses at first", []string{"order.created", "payment.*"}, waver},
	{"dead", "Old refunds service", "drops every connection", []string{"refund.*"}, hangUp},
}

func accept(w http.ResponseWriter, _ *http.Request) {
	time.Sleep(5*time.Millisecond + rand.N(60*time.Millisecond)) //nolint:gosec // Sample data.
	_, _ = io.WriteString(w, "signature verified")
}

// waver refuses each order once, so that the first event already shows a retry.
func waver(w http.ResponseWriter, r *http.Request) {
	attempt, order := r.Header.Get("Hookline-Attempt"), r.Header.Get("Hookline-Event-Type") == "order.created"
	switch luck := rand.N(4); { //nolint:gosec // Sample data.
	case order && attempt == "1", !order && attempt < "3" && luck == 0:
		http.Error(w, "signature verified, but busy", http.StatusServiceUnavailable)
	case !order && attempt == "1" && luck == 1:
		http.Error(w, "signature verified, but slow down", http.StatusTooManyRequests)
	default:
		accept(w, r)
	}
}

// hangUp keeps its port, which another program could take if it were closed.
func hangUp(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) }

// start serves on a free port, and subscribes it.
func (r receiver) start(ctx context.Context, api *client.Client) (webhookID uuid.UUID, stop func(), err error) {
	in := client.WebhookInput{EventTypes: r.eventTypes, Secret: signature.NewSecret(signature.Standard), Description: new(r.description + " (" + r.name + ")")}
	if err := in.Policy.UnmarshalJSON([]byte(quickPolicy)); err != nil {
		return uuid.Nil, nil, err
	}
	verifier, err := client.NewVerifier(in.Secret)
	if err != nil {
		return uuid.Nil, nil, err
	}
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return uuid.Nil, nil, err
	}
	in.URL = "http://" + listener.Addr().String() + "/" + r.name
	hook, err := api.CreateWebhook(ctx, in)
	if err != nil {
		_ = listener.Close()
		return uuid.Nil, nil, err
	}
	web := &http.Server{Handler: verifier.Wrap(r.answer), ReadHeaderTimeout: 10 * time.Second}
	go func() { _ = web.Serve(listener) }()
	return hook.ID, func() { _ = web.Close() }, nil
}
