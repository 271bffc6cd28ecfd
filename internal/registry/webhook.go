package registry

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/hookline/hookline/events"
	"github.com/hookline/hookline/internal/filter"
	"github.com/hookline/hookline/internal/weburl"
	"github.com/hookline/hookline/policy"
	"github.com/hookline/hookline/signature"
)

// storedWebhook is a webhook as the bucket holds it.
type storedWebhook struct {
	events.Webhook
	// PolicyText hides the webhook's Policy, which is left empty when it is read: parsing one
	// costs ten times the rest, and the registry already holds it by its revision.
	PolicyText json.RawMessage `json:"policy"`
	// AfterEvent is the last position of HOOKLINE_EVENTS from before the webhook existed.
	AfterEvent uint64 `json:"afterEvent"`
	Failures   int    `json:"failures,omitempty"`
	Epoch      int    `json:"epoch,omitempty"`
	// Sealed holds secrets, encrypted.
	Sealed []byte `json:"sealed"`
}

type secrets struct {
	URL     string            `json:"url"`
	Headers map[string]string `json:"headers,omitempty"`
	Secret  string            `json:"secret"`
	Retired []retiredSecret   `json:"retired,omitempty"`
	// ClientSecret is OAuth2's.
	ClientSecret string `json:"clientSecret,omitempty"`
	TLSKey       string `json:"tlsKey,omitempty"`
}

// retiredSecret still signs, until its grace ends.
type retiredSecret struct {
	Secret string    `json:"secret"`
	Until  time.Time `json:"until"`
}

// Webhook is one version of a webhook, ready for use. Its embedded part is safe to show.
type Webhook struct {
	events.Webhook
	// Failures counts failed attempts since the last success, as far as its policy cares.
	Failures int `json:"-"`
	// Epoch rises whenever a disabled webhook is enabled, which forgives its failures.
	Epoch int `json:"-"`

	afterEvent uint64
	// revision is that of its key, and zero unless the webhook is the mirror's.
	revision  uint64
	secrets   secrets
	filter    *lazy[*filter.Filter]
	transform *lazy[*filter.Transform]
	// sending is built for the first request, so that an idle webhook takes little memory.
	sending atomic.Pointer[sending]
}

// sending is what a webhook's requests have in common.
type sending struct {
	target     *url.URL
	header     http.Header
	credential string
	signer     *signature.Signer
	// queries are an HTTP target's, as it is sent and as it was written.
	queries      []string
	broker       *Broker
	connectionID func() string
}

// noHeaders is shared by the webhooks that have none.
var noHeaders = map[string]string{}

func (r *Registry) load(stored *storedWebhook) (*Webhook, error) {
	w, err := r.unseal(stored)
	if err != nil {
		return nil, err
	}
	return w, r.attachPolicy(w, stored)
}

// unseal returns the webhook but for its policy. It refuses one that [Webhook.prepared] could not build.
func (r *Registry) unseal(stored *storedWebhook) (*Webhook, error) {
	w := &Webhook{Webhook: stored.Webhook, Failures: stored.Failures, Epoch: stored.Epoch, afterEvent: stored.AfterEvent}
	plain, err := r.cfg.Vault.Open(w.Key().String(), stored.Sealed)
	if err != nil {
		return nil, err
	}
	if unmarshal(plain, &w.secrets) != nil {
		return nil, errors.New("its secrets cannot be read") // The cause could quote them.
	}
	if _, err := parseTarget(w.secrets.URL); err != nil {
		return nil, err
	}
	if _, err := signature.NewSigner(w.Signature, w.secrets.Secret); err != nil {
		return nil, err
	}
	w.filter, w.transform = r.filters.get(w.Filter), r.transforms.get(w.Transform)
	if w.secrets.URL == w.URL {
		w.secrets.URL = w.URL // One copy in memory.
	}
	if len(w.Headers) == 0 {
		w.Headers = noHeaders
	}
	return w, nil
}

func (r *Registry) attachPolicy(w *Webhook, stored *storedWebhook) error {
	if shared, ok := r.Policy(w.PolicyRevision); ok {
		w.Policy = *shared // Thousands of webhooks then share one schedule and one map.
		return nil
	}
	w.Policy = policy.Policy{}
	return unmarshal(stored.PolicyText, &w.Policy)
}

func (w *Webhook) prepared() *sending {
	if s := w.sending.Load(); s != nil {
		return s
	}
	s := &sending{header: http.Header{}, connectionID: sync.OnceValue(w.digestConnection)}
	// All succeeded when the webhook was unsealed.
	s.target, _ = parseTarget(w.secrets.URL)
	s.signer, _ = signature.NewSigner(w.Signature, w.secrets.Secret)
	user := s.target.User
	password, _ := user.Password()
	if isBroker(s.target) {
		s.broker, _ = parseBroker(s.target)
	} else if w.Kind() == events.KindHTTP {
		written := s.target.RawQuery
		weburl.Escape(s.target, w.secrets.URL)
		if s.queries = []string{s.target.RawQuery, written}; user != nil {
			(&http.Request{Header: s.header}).SetBasicAuth(user.Username(), password)
		}
	}
	s.credential, s.target.User = cmp.Or(password, user.Username()), nil
	for name, value := range w.secrets.Headers {
		s.header.Del(name) // The URL's credentials give way, in any letter case.
		s.header[name] = []string{value}
	}
	w.sending.CompareAndSwap(nil, s)
	return w.sending.Load()
}

// store writes a clean draft into stored.
func (r *Registry) store(stored *storedWebhook, d *Draft, retired []retiredSecret) error {
	w := &stored.Webhook
	w.URL, w.EventTypes, w.Description, w.Filter, w.Transform = maskURL(d.URL), d.EventTypes, d.Description, d.Filter, d.Transform
	w.Signature, w.Policy, w.PolicyRevision = d.Signature, d.Policy, d.Policy.Revision()
	w.RateLimit, w.MaxConcurrency, w.Ordered, w.Status = d.RateLimit, d.MaxConcurrency, d.Ordered, d.Status
	w.UID, w.Email, w.Channels, w.Metadata = nullIfEmpty(d.UID), nullIfEmpty(d.Email), d.Channels, d.Metadata
	w.ImportedID, w.UpdatedDate = d.ImportedID, events.Now()
	w.Headers = map[string]string{}
	for name := range d.Headers {
		w.Headers[name] = events.Masked
	}
	w.OAuth2, w.TLS = withClientSecret(d.OAuth2, events.Masked), withKey(d.TLS, events.Masked)
	var err error
	if stored.PolicyText, err = d.Policy.MarshalJSON(); err != nil {
		return fmt.Errorf("encode policy: %w", err)
	}
	if w.PublicKey, err = signature.PublicKey(d.Signature, d.Secret); err != nil {
		return invalid("%v", err)
	}
	plain, err := json.Marshal(secrets{ //nolint:gosec // Sealed below.
		URL: d.URL, Headers: d.Headers, Secret: d.Secret, Retired: retired,
		ClientSecret: cmp.Or(d.OAuth2, &events.OAuth2{}).ClientSecret, TLSKey: cmp.Or(d.TLS, &events.TLS{}).Key,
	})
	if err != nil {
		return fmt.Errorf("encode secrets: %w", err)
	}
	stored.Sealed = r.cfg.Vault.Seal(WebhookKey{w.SchemeID, w.ID}.String(), plain)
	return nil
}

// String is the webhook's key in the bucket.
func (k WebhookKey) String() string { return webhookKind + "." + k.Scheme + "." + k.ID.String() }

// Key names w.
func (w *Webhook) Key() WebhookKey { return WebhookKey{w.SchemeID, w.ID} }

// Secret returns the newest signing secret.
func (w *Webhook) Secret() string { return w.secrets.Secret }

// Draft returns a copy of what a user decided of w, with its secrets in the clear.
func (w *Webhook) Draft() Draft {
	d := Draft{
		URL: w.secrets.URL, EventTypes: slices.Clone(w.EventTypes), Description: w.Description,
		Headers: map[string]string{}, Secret: w.secrets.Secret, Signature: w.Signature, Policy: w.Policy.Clone(),
		Filter: w.Filter, Transform: w.Transform, RateLimit: w.RateLimit, MaxConcurrency: w.MaxConcurrency, Ordered: w.Ordered, Status: w.Status,
		UID: emptyIfNull(w.UID), ImportedID: w.ImportedID, Email: emptyIfNull(w.Email), Channels: slices.Clone(w.Channels), Metadata: w.Metadata,
		OAuth2: w.OAuth2Client(), TLS: withKey(w.TLS, w.secrets.TLSKey),
	}
	maps.Copy(d.Headers, w.secrets.Headers)
	return d
}

// Target returns where requests go, and the webhook's own headers under their names as typed.
// Credentials in an HTTP URL have become an Authorization header, unless the webhook sets one.
func (w *Webhook) Target() (*url.URL, http.Header) {
	s := w.prepared()
	return s.target, s.header
}

// Signer signs with the newest secret, and with those still in their grace at now.
func (w *Webhook) Signer(now time.Time) *signature.Signer {
	live := w.secrets.inGrace(now)
	if len(live) == 0 {
		return w.prepared().signer
	}
	all := []string{w.secrets.Secret}
	for _, retired := range live {
		all = append(all, retired.Secret)
	}
	signer, err := signature.NewSigner(w.Signature, all...)
	if err != nil {
		return w.prepared().signer // An old secret need not suit a method chosen since.
	}
	return signer
}

// GraceEnd is when the last of the older secrets stops signing, or zero if none signs at now.
func (w *Webhook) GraceEnd(now time.Time) (end time.Time) {
	for _, retired := range w.secrets.inGrace(now) {
		if retired.Until.After(end) {
			end = retired.Until
		}
	}
	return end
}

func (s *secrets) inGrace(now time.Time) []retiredSecret {
	return slices.DeleteFunc(slices.Clone(s.Retired), func(old retiredSecret) bool { return !now.Before(old.Until) })
}

// minScrubbed keeps Scrub from masking short, common values such as "1" or "json".
const minScrubbed = 8

// Scrub masks the webhook's secrets, and any others that are given, in a receiver's answer, which may echo the request.
func (w *Webhook) Scrub(text string, also ...string) string {
	maskExactly := func(secret string) {
		if len(secret) < minScrubbed {
			return
		}
		text = strings.ReplaceAll(text, secret, events.Masked)
		// The answer may have been cut inside it.
		for n := min(len(secret), len(text)); n >= minScrubbed; n-- {
			if before, cut := strings.CutSuffix(text, secret[:n]); cut {
				text = before + events.Masked
				return
			}
		}
	}
	mask := func(secret string) {
		maskExactly(secret)
		if strings.Contains(secret, " ") {
			maskExactly(strings.ReplaceAll(secret, " ", "+")) // As a form or a query spells it.
		}
	}
	mask(w.secrets.Secret)
	for _, retired := range w.secrets.Retired {
		mask(retired.Secret)
	}
	s := w.prepared()
	mask(s.credential)
	for _, secrets := range [][]string{also, s.queries, w.clientSecretSpellings()} {
		for _, secret := range secrets {
			mask(secret)
		}
	}
	for name, values := range s.header {
		if isContentType(name) {
			continue // The contract shows it, and a receiver that refuses it names it.
		}
		mask(values[0])
		mask(values[0][strings.LastIndexByte(values[0], ' ')+1:]) // The token of "Bearer token".
	}
	return text
}
