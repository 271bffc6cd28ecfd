package query

import (
	"net/http"
	"strings"

	"github.com/gofiber/fiber/v2"

	"github.com/hookline/hookline/events"
	"github.com/hookline/hookline/internal/app"
)

const headerScheme = "X-Scheme"

// access says who may call a route. The use case checks that itself; the route
// says it too, for the document and to refuse a request before its body is read.
// The zero value admits the admin alone, so a route that forgets to say is closed.
type access struct {
	app.Right
	// open routes ask for no token.
	open bool
}

var (
	public       = access{open: true}
	signedIn     = access{Right: app.SignedIn}
	adminOnly    = access{Right: app.AdminOnly}
	provisioners = access{Right: app.Provision}

	readers       = access{Right: app.Read}
	readersAcross = access{Right: app.ReadAcross}
	auditors      = access{Right: app.Audit}
	publishers    = access{Right: app.Publish}
	managers      = access{Right: app.Manage}
	tokenManagers = access{Right: app.ManageTokens}
)

// admit sets c's caller and scheme, or refuses the call.
func (s *Service) admit(c *call, need access) (err error) {
	kind, text, _ := strings.Cut(c.header(fiber.HeaderAuthorization), " ")
	if text = strings.TrimSpace(text); text == "" || !strings.EqualFold(kind, "Bearer") {
		return refuse(http.StatusUnauthorized, "send a token in the header Authorization: Bearer <token>")
	}
	if c.caller, err = s.app.Authenticate(c.ctx, text); err != nil {
		return err
	}
	if need.InScheme {
		if c.scheme, err = namedScheme(c); err != nil {
			return err
		}
	}
	return s.app.Check(c.caller, c.scheme, need.Right)
}

func namedScheme(c *call) (string, error) {
	text, alias := c.header(headerScheme), c.header("Scheme")
	switch {
	case text == "" && alias == "":
		return "", badRequest("name a scheme in the header X-Scheme, such as X-Scheme: %s", events.DefaultScheme)
	case text == "":
		text = alias
	case alias != "" && !strings.EqualFold(text, alias):
		return "", badRequest("the headers X-Scheme and Scheme name different schemes; send one of them")
	}
	if text == events.AllSchemes {
		return text, nil
	}
	id, err := events.ParseSchemeID(text)
	if err != nil {
		return "", badRequest("X-Scheme: %v", err)
	}
	return id, nil
}
