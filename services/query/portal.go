package query

import (
	"cmp"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/gofiber/fiber/v2"
	"github.com/gofiber/fiber/v2/middleware/cors"
	"github.com/google/uuid"

	"github.com/hookline/hookline/events"
	"github.com/hookline/hookline/internal/app"
	"github.com/hookline/hookline/internal/registry"
	"github.com/hookline/hookline/policy"
	"github.com/hookline/hookline/services/query/console"
)

func (s *Service) portalRoutes() []route {
	const path = "/api/Setting/" + registry.PortalSetting
	return []route{{
		method: http.MethodPost, path: "/api/PortalLink", access: linkMakers, handler: takes(s.createLink), status: http.StatusCreated,
		id: "createPortalLink", summary: "Make a link to a scheme's portal",
		example: `{"expiresIn": "1h", "returnUrl": "https://app.example.com/settings"}`, optionalBody: true,
		description: "It is never wider than its maker. Its token also works in the API, but for the routes of tokens, links and erasure.",
	}, {
		method: http.MethodGet, path: path, access: adminOnly, handler: gives(s.getPortal),
		id: "getPortal", summary: "Read the portal's brand, and the sites that may hold it",
	}, {
		method: http.MethodPut, path: path, access: adminOnly, handler: takes(s.setPortal),
		id: "setPortal", summary: "Set the portal's brand, and the sites that may hold it",
		example:     `{"value": {"name": "Example", "accentColor": "#0a7d55", "allowedOrigins": ["https://app.example.com"]}}`,
		description: "The value is replaced whole. The origins may frame a link's pages, and call the API from a browser.",
	}}
}

type portalLinkInput struct {
	Scopes    []events.Scope   `json:"scopes,omitzero" doc:"read and manage, if left out."`
	ExpiresIn *policy.Duration `json:"expiresIn,omitzero" doc:"1h if left out, or less if the maker expires sooner."`
	ReturnURL string           `json:"returnUrl,omitzero" doc:"Where the link leads once it has ended: http or https."`
}

type portalLink struct {
	ID          uuid.UUID `json:"id" doc:"Its token's, by which it can be revoked."`
	URL         string    `json:"url" doc:"Opens the portal. It holds the token."`
	Token       string    `json:"token" doc:"Shown once, and stored only as a hash."`
	ExpiresDate time.Time `json:"expiresDate"`
}

func (s *Service) createLink(c *call, in portalLinkInput) (portalLink, error) {
	token, text, err := s.app.CreateLink(c.ctx, c.caller, c.scheme, app.NewLink{Scopes: in.Scopes, ExpiresIn: in.ExpiresIn, ReturnURL: in.ReturnURL})
	if err != nil {
		return portalLink{}, err
	}
	return portalLink{token.ID, s.linkURL(c, text), text, *token.ExpiresDate}, nil
}

func (s *Service) linkURL(c *call, token string) string {
	return cmp.Or(s.app.Links().Portal().PublicURL, c.http.BaseURL()) + console.LinkAddress(token)
}

type portalSetting struct {
	Value events.Portal `json:"value"`
}

type portalSettingInput struct {
	Value field[events.Portal] `json:"value"`
}

func (s *Service) getPortal(c *call) (portalSetting, error) {
	portal, err := s.app.Portal(c.caller)
	return portalSetting{portal}, err
}

func (s *Service) setPortal(c *call, in portalSettingInput) (portalSetting, error) {
	if !in.Value.given {
		return portalSetting{}, badRequest(`value: is required; send {"value": {}} to clear the setting`)
	}
	if err := s.app.SetPortal(c.ctx, c.caller, in.Value.value); err != nil {
		return portalSetting{}, err
	}
	return s.getPortal(c)
}

// crossOrigin lets the portal's allowed origins call the API from a browser. They send a token like any client, and no cookie.
func (s *Service) crossOrigin() fiber.Handler {
	allowed := func(origin string) bool {
		return origin != "" && slices.ContainsFunc(s.app.Links().Portal().AllowedOrigins, func(pattern string) bool {
			protocol, domain, wild := strings.Cut(pattern, "*")
			return origin == pattern || wild && strings.HasPrefix(origin, protocol) && strings.HasSuffix(origin, domain)
		})
	}
	return cors.New(cors.Config{
		Next:             func(c *fiber.Ctx) bool { return !allowed(c.Get(fiber.HeaderOrigin)) },
		AllowOriginsFunc: allowed,
		ExposeHeaders:    strings.Join([]string{fiber.HeaderLink, fiber.HeaderLocation, fiber.HeaderRetryAfter, headerTotalCount, headerWarning}, ","),
		MaxAge:           600,
	})
}
