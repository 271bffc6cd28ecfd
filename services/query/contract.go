package query

import (
	"cmp"
	"net/http"
	"reflect"
	"strings"

	"github.com/gofiber/fiber/v2"

	"github.com/hookline/hookline/policy/contract"
)

const (
	mediaMarkdown = "text/markdown"
	mediaOpenAPI  = "application/openapi+json"
)

var contractFormats = map[string]string{"json": fiber.MIMEApplicationJSON, "markdown": mediaMarkdown, "openapi": mediaOpenAPI}

func (s *Service) contractRoutes() []route {
	h := writes(s.getContract, mediaMarkdown, mediaOpenAPI)
	h.out = reflect.TypeFor[contract.Contract]()
	return []route{{
		method: http.MethodGet, path: "/api/Webhook/{id}/Contract", access: webhookReaders, handler: h,
		query: []parameter{{name: "format", description: "json, markdown or openapi. It outranks Accept."}},
		id:    "getContract", summary: "Read a webhook's delivery contract",
	}}
}

func (s *Service) getContract(c *call) error {
	id, err := s.pathWebhook(c)
	if err != nil {
		return err
	}
	terms, err := s.app.Contract(c.caller, c.scheme, id)
	if err != nil {
		return err
	}
	// Fiber matches media types in one letter case, and a charset only if the offer has it too.
	c.http.Request().Header.Set(fiber.HeaderAccept, strings.ToLower(c.header(fiber.HeaderAccept)))
	media := c.http.Accepts(fiber.MIMEApplicationJSON, mediaMarkdown+";charset=utf-8", mediaOpenAPI)
	media, _, _ = strings.Cut(cmp.Or(media, fiber.MIMEApplicationJSON), ";")
	if format, given := c.query["format"]; given {
		if media = contractFormats[strings.ToLower(format)]; media == "" {
			return badRequest("format: %.40q is not json, markdown or openapi", format)
		}
	}
	var body []byte
	switch media {
	case mediaMarkdown:
		body, media = []byte(terms.Markdown()), media+"; charset=utf-8"
	case mediaOpenAPI:
		body, err = terms.OpenAPI()
	default:
		body, err = terms.JSON()
	}
	if err != nil {
		return &problem{Status: http.StatusInternalServerError, Detail: "the contract could not be written", cause: err}
	}
	c.http.Vary(fiber.HeaderAccept)
	c.http.Set(fiber.HeaderContentType, media)
	return c.http.Send(body)
}
