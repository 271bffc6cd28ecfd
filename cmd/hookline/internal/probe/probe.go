// Package probe tests a receiver against the delivery contract, by sending it
// four requests: a valid one, a duplicate, a forged one and a stale one.
package probe

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"strings"
	"time"

	"github.com/google/uuid"

	"github.com/hookline/hookline/policy"
	"github.com/hookline/hookline/signature"
)

// staleBy is far enough past the usual tolerance of 5 minutes that neither
// clock skew nor a generous receiver decides the result.
const staleBy = time.Hour

// Config says whom to probe. URL, Secret and Policy are required.
type Config struct {
	URL       string
	Secret    string
	Policy    policy.Policy
	Signature signature.Method
	// Headers are sent as a webhook's own headers are.
	Headers map[string]string
	// EventType is hookline.test by default, and Payload a small object that says so.
	EventType string
	Payload   []byte
}

// Run probes the receiver, taking at most four of the policy's deadlines. A
// receiver's faults are in the report; an error means a bad Config or that ctx
// ended. Neither quotes the secret, or the URL's password or query.
func Run(ctx context.Context, cfg Config) (Report, error) {
	cfg.EventType = cmp.Or(cfg.EventType, "hookline.test")
	if len(cfg.Payload) == 0 {
		cfg.Payload = []byte(`{"type":"hookline.test","probe":true}`)
	}
	sender, err := newSender(cfg)
	if err != nil {
		return Report{}, err
	}
	genuine, err := signature.NewSigner(cfg.Signature, cfg.Secret)
	if err != nil {
		return Report{}, err
	}
	forged, err := signature.NewSigner(cfg.Signature, signature.NewSecret(cfg.Signature))
	if err != nil {
		return Report{}, err
	}

	id := uuid.NewString()
	valid := sender.send(ctx, request{genuine, id, 1, time.Now()})
	replies := []reply{valid}
	results := []Result{acknowledges(CheckValid, valid)}
	if results[0].Verdict == Pass {
		// The bad requests get ids of their own: a receiver may rightly
		// acknowledge an id that it knows before it looks at the signature.
		duplicate := sender.send(ctx, request{genuine, id, 2, time.Now()})
		bad := sender.send(ctx, request{forged, uuid.NewString(), 1, time.Now()})
		stale := sender.send(ctx, request{genuine, uuid.NewString(), 1, time.Now().Add(-staleBy)})
		replies = append(replies, duplicate, bad, stale)
		results = append(results, acknowledges(CheckDuplicate, duplicate), refuses(CheckBadSignature, bad), refusesStale(cfg.Signature, stale))
	} else {
		// A receiver that refuses everything would pass two of these by accident.
		for _, check := range []Check{CheckDuplicate, CheckBadSignature, CheckStaleTimestamp} {
			results = append(results, Result{Check: check, Verdict: Skip, Detail: "needs a valid delivery to be acknowledged first"})
		}
	}
	if err := ctx.Err(); err != nil {
		return Report{}, err
	}
	return Report{Results: append(results, staysPut(replies))}, nil
}

func acknowledges(check Check, r reply) Result {
	switch {
	case r.status == 0:
		return r.result(check, Fail, r.failure)
	case r.action == policy.Acknowledge:
		return r.result(check, Pass, "acknowledged within the deadline")
	case check == CheckValid && (r.status == http.StatusUnauthorized || r.status == http.StatusForbidden):
		return r.result(check, Fail, "not acknowledged; check that the secret and the signature method are the receiver's")
	default:
		return r.result(check, Fail, fmt.Sprintf("not acknowledged; the policy's action for this status is %s", r.action))
	}
}

func refuses(check Check, r reply) Result {
	switch {
	case r.status == 0:
		return r.result(check, Fail, r.failure)
	case r.action == policy.Acknowledge:
		return r.result(check, Fail, "acknowledged; refuse it with 400 or 401")
	case r.action == policy.Disable:
		return r.result(check, Pass, "refused, but with a status that disables the webhook; prefer 400 or 401")
	case r.status >= http.StatusInternalServerError:
		return r.result(check, Pass, "refused, but as a server error; prefer 400 or 401")
	default:
		return r.result(check, Pass, "refused")
	}
}

func refusesStale(method signature.Method, r reply) Result {
	if extra, ok := method.HMAC(); ok && r.action == policy.Acknowledge && r.status != 0 && !strings.Contains(extra.Content, "{timestamp}") {
		return r.result(CheckStaleTimestamp, Skip, extra.Header+" signs no timestamp; verify webhook-signature to refuse replays")
	}
	return refuses(CheckStaleTimestamp, r)
}

func staysPut(replies []reply) Result {
	for _, r := range replies {
		if r.status/100 == 3 {
			return r.result(CheckNoRedirect, Fail, "redirects are never followed; register the final URL")
		}
	}
	if replies[0].status == 0 {
		return Result{Check: CheckNoRedirect, Verdict: Skip, Detail: "no response came"}
	}
	return Result{Check: CheckNoRedirect, Verdict: Pass, Detail: "no response was a 3xx"}
}
