package svix

import (
	"net/http"
	"slices"
	"time"

	"github.com/hookline/hookline/events"
	"github.com/hookline/hookline/internal/app"
)

// linkLife is how long Svix's links last, unless they are asked for with an expiry.
const linkLife = 7 * 24 * time.Hour

func (s *surface) portalOperations() {
	serve(s, operation{method: http.MethodPost, path: "/auth/app-portal-access/{app}", need: app.MakeLinks, createsApplication: true}, s.createLink)
	serve(s, operation{method: http.MethodPost, path: "/auth/dashboard-access/{app}", need: app.MakeLinks}, s.createLink)
	serve(s, operation{method: http.MethodPost, path: "/auth/app/{app}/expire-all", need: app.MakeLinks, status: http.StatusNoContent}, s.endLinks)
	serve(s, operation{method: http.MethodPost, path: "/auth/logout", need: app.SignedIn, status: http.StatusNoContent}, s.logout)
}

const noSessions = "Hookline's links have no session ids"

type linkIn struct {
	Application  *applicationIn `json:"application"`
	Expiry       *uint32        `json:"expiry"`
	ReadOnly     bool           `json:"readOnly"`
	Capabilities []string       `json:"capabilities"`

	// Hookline lacks the rest.
	FeatureFlags []string `json:"featureFlags"`
	SessionID    string   `json:"sessionId"`
}

// scopes never gives more than was asked for. ManageEndpoint includes the two capabilities about secrets.
func (in *linkIn) scopes() ([]events.Scope, error) {
	lacks := func(name string) bool { return !slices.Contains(in.Capabilities, name) }
	switch {
	case in.ReadOnly || slices.Equal(in.Capabilities, []string{"ViewBase"}):
		return []events.Scope{events.ScopeRead}, nil
	case in.Capabilities != nil && slices.ContainsFunc([]string{"ViewBase", "ManageEndpoint", "ManageTransformations", "CreateAttempts"}, lacks):
		return nil, invalid("capabilities: a link can either only read or do everything; send ViewBase alone, or leave them out")
	}
	return []events.Scope{events.ScopeRead, events.ScopeManage}, nil
}

type linkOut struct {
	URL   string `json:"url"`
	Token string `json:"token"`
}

func (s *surface) createLink(c *call, _ *none) (out linkOut, _ error) {
	var in linkIn
	switch err := c.decode(&in); {
	case err != nil:
		return out, err
	case len(in.FeatureFlags) > 0:
		return out, invalid("featureFlags: " + noFeatureFlags)
	case in.SessionID != "":
		return out, invalid("sessionId: " + noSessions)
	}
	scopes, err := in.scopes()
	if err == nil {
		err = s.createWith(c, in.Application)
	}
	if err != nil {
		return out, err
	}
	return once(s, c, func([]byte) (linkOut, error) {
		_, token, err := s.App.CreateLink(c.Context(), c.caller, c.scheme, app.NewLink{Scopes: scopes, ExpiresIn: seconds(in.Expiry), UsualLife: linkLife})
		return linkOut{c.LinkURL(token), token}, err
	})
}

func (s *surface) endLinks(c *call, _ *none) (none, error) {
	var in struct {
		Expiry     uint32   `json:"expiry"`
		SessionIDs []string `json:"sessionIds"`
	}
	switch err := c.decode(&in); {
	case err != nil:
		return none{}, err
	case in.Expiry > 0:
		return none{}, invalid("expiry: Hookline ends links at once; leave it out, or send 0")
	case len(in.SessionIDs) > 0:
		return none{}, invalid("sessionIds: " + noSessions)
	}
	return once(s, c, func([]byte) (none, error) {
		tokens, err := s.App.Tokens(c.caller, c.scheme)
		for _, token := range tokens {
			if !token.Link {
				continue
			}
			if err := s.App.DeleteToken(c.Context(), c.caller, c.scheme, token.ID, false); err != nil && !isNotFound(err) {
				return none{}, err
			}
		}
		return none{}, err
	})
}

func (s *surface) logout(c *call, _ *none) (none, error) {
	return none{}, s.App.EndLink(c.Context(), c.caller)
}
