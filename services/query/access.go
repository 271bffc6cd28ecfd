package query

import (
	"net/http"
	"strings"
	"unicode/utf8"

	"github.com/gofiber/fiber/v2"
	"golang.org/x/text/encoding/charmap"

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

	readers          = access{Right: app.Read}
	webhookReaders   = access{Right: app.ReadWebhook}
	readersAcross    = access{Right: app.ReadAcross}
	auditors         = access{Right: app.Audit}
	publishers       = access{Right: app.Publish}
	publishersAcross = access{Right: app.PublishAcross}
	managers         = access{Right: app.Manage}
	pollers          = access{Right: app.Poll}
	linkMakers       = access{Right: app.MakeLinks}
	erasers          = access{Right: app.Erase}
	tokenManagers    = access{Right: app.ManageTokens}
)

// admit sets c's caller and scheme, or refuses the call.
func (s *Service) admit(c *call, need access) (err error) {
	if err := s.authenticate(c); err != nil {
		return err
	}
	var name string
	if need.InScheme {
		if name, err = namedScheme(c); err != nil {
			return err
		}
	}
	c.right = need.Right
	c.scheme, err = s.app.SchemeID(c.caller, name, need.Right)
	return err
}

// authenticate sets c's caller.
func (s *Service) authenticate(c *call) (err error) {
	kind, text, _ := strings.Cut(c.header(fiber.HeaderAuthorization), " ")
	if text = strings.TrimSpace(text); text == "" || !strings.EqualFold(kind, "Bearer") {
		return refuse(http.StatusUnauthorized, "send a token in the header Authorization: Bearer <token>")
	}
	c.caller, err = s.app.Authenticate(c.ctx, text)
	return err
}

// namedScheme returns *, the operator's scope, an id, or uid: and a uid.
func namedScheme(c *call) (name string, err error) {
	for _, header := range [...]string{headerScheme, "Scheme"} {
		text := c.textHeader(header)
		if text == "" {
			continue
		}
		if text != events.AllSchemes && text != events.ServerScope {
			if text, err = events.ParseSchemeName(text); err != nil {
				return "", badRequest("X-Scheme: %v", err)
			}
		}
		if name != "" && name != text {
			return "", badRequest("the headers X-Scheme and Scheme name different schemes; send one of them")
		}
		name = text
	}
	if name == "" {
		return "", badRequest("name a scheme in the header X-Scheme, such as X-Scheme: %s", events.DefaultScheme)
	}
	return name, nil
}

// textHeader reads a header that is not UTF-8 as Latin-1, in which browsers, Node and Python send é.
func (c *call) textHeader(name string) string {
	text := c.header(name)
	if !utf8.ValidString(text) {
		text, _ = charmap.ISO8859_1.NewDecoder().String(text) // Every byte is a character of it.
	}
	return text
}
