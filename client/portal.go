package client

import (
	"context"
	"net/http"
	"time"

	"github.com/google/uuid"

	"github.com/hookline/hookline/events"
	"github.com/hookline/hookline/policy"
)

const portalPath = "/api/Setting/Portal"

// PortalLinkInput asks for a portal link, which is never wider than its maker.
type PortalLinkInput struct {
	// Scopes are read and manage, if nil.
	Scopes []events.Scope `json:"scopes,omitzero"`
	// ExpiresIn is an hour if zero, or less if the maker expires sooner.
	ExpiresIn policy.Duration `json:"expiresIn,omitzero"`
	// ReturnURL is where the link leads once it has ended.
	ReturnURL string `json:"returnUrl,omitzero"`
}

// PortalLink opens one scheme's portal for whoever has it.
type PortalLink struct {
	// ID is its token's, for [Client.DeleteToken].
	ID  uuid.UUID `json:"id"`
	URL string    `json:"url"`
	// Token also works in the API, but for the routes of tokens, links and erasure.
	Token       string    `json:"token"`
	ExpiresDate time.Time `json:"expiresDate"`
}

// CreatePortalLink makes a link for the client's scheme.
func (c *Client) CreatePortalLink(ctx context.Context, in PortalLinkInput) (PortalLink, error) {
	return call[PortalLink](ctx, c, http.MethodPost, "/api/PortalLink", in)
}

type portal struct {
	Value events.Portal `json:"value"`
}

// Portal returns the portal's brand, and the sites that may hold it. It needs the admin token.
func (c *Client) Portal(ctx context.Context) (events.Portal, error) {
	setting, err := call[portal](ctx, c, http.MethodGet, portalPath, nil)
	return setting.Value, err
}

// SetPortal replaces the setting whole, and returns it as it is stored. It needs the admin token.
func (c *Client) SetPortal(ctx context.Context, p events.Portal) (events.Portal, error) {
	setting, err := call[portal](ctx, c, http.MethodPut, portalPath, portal{p})
	return setting.Value, err
}
