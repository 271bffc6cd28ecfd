// Package oauth sends HTTP requests with the access tokens of OAuth2's client credentials grant.
package oauth

import (
	"context"
	"net/http"
	"sync"
	"time"

	"github.com/hookline/hookline/internal/destination"
	"github.com/hookline/hookline/internal/destination/httpsender"
	"github.com/hookline/hookline/policy"
)

const (
	// margin is how long before its expiry a token is given up, unless that is more than half of its life.
	margin = 30 * time.Second
	// usualLife is assumed of a token that names none.
	usualLife = time.Hour
	// maxLife bounds how long the token of a deleted or changed webhook stays in memory.
	maxLife = 24 * time.Hour
)

// Web is an [httpsender.Sender].
type Web interface {
	destination.Destination
	Send(ctx context.Context, r httpsender.Request) destination.Outcome
}

// Sender is safe for concurrent use.
type Sender struct {
	web       Web
	userAgent string

	mu sync.Mutex
	// grants are filed by their webhook's connection id.
	grants map[string]*grant
}

// grant is one fetch of a token, which all deliveries of a webhook share.
type grant struct {
	// done is closed once the other fields are set.
	done chan struct{}
	// token is empty after a failure.
	token   string
	failure destination.Outcome
	expiry  *time.Timer
}

// await prefers a fetch that has ended to a ctx that has.
func (g *grant) await(ctx context.Context) (ended bool) {
	select {
	case <-g.done:
	case <-ctx.Done():
	}
	select {
	case <-g.done:
		return true
	default:
		return false
	}
}

// New returns a sender that passes webhooks without OAuth2 straight on to web.
func New(web Web, userAgent string) *Sender {
	return &Sender{web: web, userAgent: userAgent, grants: map[string]*grant{}}
}

// Deliver implements [destination.Destination]. The policy's timeout covers the token and the request together.
func (s *Sender) Deliver(ctx context.Context, m destination.Message) destination.Outcome {
	if m.Webhook.OAuth2 == nil {
		return s.web.Deliver(ctx, m)
	}
	ctx, cancel := context.WithTimeout(ctx, m.Policy.Timeout.Std())
	defer cancel()
	g := s.grantFor(ctx, m)
	if !g.await(ctx) {
		late := destination.Failed(policy.FailureToken, failed+"no answer within "+m.Policy.Timeout.String())
		late.Unanswered = true
		return late
	}
	if m.AccessToken = g.token; g.token == "" {
		return g.failure
	}
	outcome := s.web.Deliver(ctx, m)
	if outcome.StatusCode == http.StatusUnauthorized {
		g.expiry.Stop()
		s.drop(m.Webhook.ConnectionID(), g)
	}
	return outcome
}

// grantFor begins a fetch unless one is under way, or its token is still good. The fetch outlives the attempt that began it.
func (s *Sender) grantFor(ctx context.Context, m destination.Message) *grant {
	id := m.Webhook.ConnectionID()
	s.mu.Lock()
	defer s.mu.Unlock()
	if g := s.grants[id]; g != nil {
		return g
	}
	g := &grant{done: make(chan struct{})}
	s.grants[id] = g
	go func() {
		defer close(g.done)
		token, failure := s.fetch(context.WithoutCancel(ctx), m.Webhook, m.Policy)
		if g.failure = failure; token == nil {
			s.drop(id, g)
			return
		}
		g.token, g.expiry = token.AccessToken, time.AfterFunc(keepFor(token.Expiry), func() { s.drop(id, g) })
	}()
	return g
}

func keepFor(expiry time.Time) time.Duration {
	life := usualLife
	if !expiry.IsZero() {
		life = min(time.Until(expiry), maxLife)
	}
	return life - min(margin, life/2)
}

// drop leaves a newer grant alone, so that many 401s for one token cost one fetch.
func (s *Sender) drop(id string, g *grant) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.grants[id] == g {
		delete(s.grants, id)
	}
}
