package query

import (
	"cmp"
	"encoding/json"
	"fmt"
	"net/http"
	"reflect"
	"strconv"
	"strings"

	"github.com/danielgtaylor/huma/v2"
	"github.com/gofiber/fiber/v2"

	"github.com/hookline/hookline/internal/app"
)

const bearerScheme = "token"

func (s *Service) documentRoutes() []route {
	return []route{{
		method: http.MethodGet, path: "/openapi.json", access: public,
		id: "getOpenAPI", summary: "Read this document",
		handler: writes(func(c *call) error {
			body, err := s.document()
			if err != nil {
				return &problem{Status: http.StatusInternalServerError, Detail: "the document could not be written", cause: err}
			}
			c.http.Set(fiber.HeaderContentType, fiber.MIMEApplicationJSON)
			return c.http.Send(body)
		}, fiber.MIMEApplicationJSON),
	}}
}

// document writes the routes out as OpenAPI 3.1.
func document(routes []route, version string) ([]byte, error) {
	schemas := newSchemas()
	doc := &huma.OpenAPI{
		OpenAPI: "3.1.0",
		Info: &huma.Info{
			Title: "Hookline", Version: cmp.Or(version, "dev"), License: &huma.License{Name: "MIT", Identifier: "MIT"},
			Description: "Publish events, manage webhooks, and read and retry their deliveries. " +
				"Paths, query keys and field names match in any letter case. Errors follow RFC 9457.",
		},
		Components: &huma.Components{
			Schemas:         schemas,
			SecuritySchemes: map[string]*huma.SecurityScheme{bearerScheme: {Type: "http", Scheme: "bearer"}},
			Responses:       map[string]*huma.Response{},
		},
	}
	for _, r := range routes {
		doc.AddOperation(r.operation(doc.Components))
	}
	refineSchemas(schemas)
	for _, r := range routes {
		if name := r.ownSchema(); name != "" {
			schemas.Map()[name] = stricter(schemas.Schema(r.handler.in, false, ""), r.required, r.notNull)
		}
	}
	body, err := json.MarshalIndent(doc, "", "  ")
	if err != nil {
		return nil, fmt.Errorf("encode OpenAPI document: %w", err)
	}
	return append(body, '\n'), nil
}

func (r *route) operation(components *huma.Components) *huma.Operation {
	op := &huma.Operation{
		Method: r.method, Path: r.path, OperationID: r.id, Tags: []string{r.tag}, Summary: r.summary,
		Description: strings.TrimSpace(r.description + " " + r.access.describe()),
		Parameters:  r.parameters(), Responses: map[string]*huma.Response{},
	}
	if r.access != public {
		scopes := []string{}
		if r.access.InScheme { // Elsewhere the admin token is enough, and lists no such scope.
			scopes = append(scopes, string(r.access.Scope))
		}
		op.Security = []map[string][]string{{bearerScheme: scopes}}
	}
	if r.handler.in != nil {
		schema := schemaOf(components.Schemas, r.handler.in)
		if name := r.ownSchema(); name != "" {
			schema = &huma.Schema{Ref: schemaPrefix + name}
		}
		op.RequestBody = &huma.RequestBody{Required: !r.optionalBody, Content: map[string]*huma.MediaType{
			fiber.MIMEApplicationJSON: {Schema: schema, Example: json.RawMessage(r.example)},
		}}
	}
	op.Responses[strconv.Itoa(r.success())] = r.response(components.Schemas, r.success(), http.StatusText(r.success())+".")
	for _, status := range r.refusals() {
		name := strings.ReplaceAll(http.StatusText(status), " ", "")
		components.Responses[name] = r.response(components.Schemas, status, refusalMeanings[status])
		op.Responses[strconv.Itoa(status)] = &huma.Response{Ref: "#/components/responses/" + name}
	}
	for status, meaning := range r.also {
		op.Responses[strconv.Itoa(status)] = r.response(components.Schemas, status, meaning)
	}
	if r.idempotent {
		meaning := "The Idempotency-Key was used with another body."
		if other, ok := r.also[http.StatusConflict]; ok {
			meaning += " Or: " + other
		}
		op.Responses[strconv.Itoa(http.StatusConflict)] = r.response(components.Schemas, http.StatusConflict, meaning)
	}
	return op
}

// ownSchema names the body of a route that asks more of it than its type does. It is empty for any other.
func (r *route) ownSchema() string {
	if r.required == nil && r.notNull == nil {
		return ""
	}
	return strings.ToUpper(r.id[:1]) + r.id[1:] + "Input"
}

func (a access) describe() string {
	switch {
	case a == adminOnly:
		return "Needs the admin token."
	case a == provisioners:
		return "Needs the admin token, or the scope provision."
	case a.Scope != "":
		return fmt.Sprintf("Needs the scope %s.", a.Scope)
	}
	return ""
}

func (a access) describeScheme() string {
	const one = "The scheme's id, or uid: and its uid, which is not percent-encoded."
	switch {
	case a.Across == app.AdminAcross:
		return one + " The admin may give * for all schemes."
	case a.Across == app.TokensAcross:
		return one + " A token for all schemes may give *."
	case a.Operator:
		return one + " A token for all schemes may give * for the operator's webhooks."
	}
	return one
}

func (r *route) parameters() (all []*huma.Param) {
	for _, match := range pathParameter.FindAllStringSubmatch(r.path, -1) {
		all = append(all, parameter{name: match[1], description: r.describeID()}.document("path", true))
	}
	if r.access.InScheme {
		all = append(all, parameter{name: headerScheme, example: "default", description: r.access.describeScheme()}.document("header", true))
	}
	if r.idempotent {
		all = append(all, parameter{
			name:        headerIdempotencyKey,
			description: "Up to 255 bytes. For 24 hours, a repeat by the same token creates nothing and gets the first answer.",
		}.document("header", false))
	}
	for _, p := range r.headers {
		all = append(all, p.document("header", false))
	}
	for _, p := range r.query {
		all = append(all, p.document("query", false))
	}
	return all
}

func (r *route) describeID() string {
	if strings.HasPrefix(r.path, "/api/Scheme/") || strings.HasPrefix(r.path, "/api/Webhook/") {
		return "Its id, or uid: and its uid."
	}
	return ""
}

func (p parameter) document(in string, required bool) *huma.Param {
	param := &huma.Param{
		Name: p.name, In: in, Required: required, Description: p.description,
		Schema: &huma.Schema{Type: cmp.Or(p.kind, huma.TypeString)},
	}
	if p.example != "" {
		param.Example = p.example
	}
	return param
}

var refusalMeanings = map[int]string{
	http.StatusBadRequest:            "A header, the query or the body is at fault; detail says how.",
	http.StatusUnauthorized:          "The token is missing, unknown, revoked or expired.",
	http.StatusForbidden:             "The token belongs to another scheme, or lacks the right.",
	http.StatusNotFound:              "The scheme does not exist, or holds no such thing.",
	http.StatusRequestEntityTooLarge: "The body or a payload is over its limit.",
	http.StatusUnsupportedMediaType:  "The body is compressed.",
	http.StatusTooManyRequests:       "Other requests take up the scheme's share of the memory for bodies. Nothing was stored.",
	http.StatusServiceUnavailable:    "NATS or the database is unavailable.",
}

// refusals lists the errors that follow from the route's guard and body.
func (r *route) refusals() (statuses []int) {
	if r.access == public {
		return nil
	}
	statuses = []int{http.StatusBadRequest, http.StatusUnauthorized, http.StatusServiceUnavailable}
	if r.access != signedIn {
		statuses = append(statuses, http.StatusForbidden)
	}
	if r.access.InScheme || pathParameter.MatchString(r.path) {
		statuses = append(statuses, http.StatusNotFound)
	}
	if r.handler.in != nil {
		statuses = append(statuses, http.StatusRequestEntityTooLarge, http.StatusUnsupportedMediaType, http.StatusTooManyRequests)
	}
	return statuses
}

func (r *route) response(schemas huma.Registry, status int, meaning string) *huma.Response {
	response := &huma.Response{Description: meaning, Content: map[string]*huma.MediaType{}, Headers: map[string]*huma.Param{}}
	headers := r.answerHeaders
	if status >= http.StatusBadRequest {
		response.Content[problemJSON] = &huma.MediaType{Schema: schemaOf(schemas, reflect.TypeFor[problem]())}
		if headers = nil; asksToRetry(status) {
			headers = []parameter{{name: fiber.HeaderRetryAfter, kind: "integer", description: "Seconds to wait."}}
		}
	} else {
		for _, media := range r.handler.media {
			response.Content[media] = &huma.MediaType{}
		}
		if r.handler.out != nil {
			response.Content[fiber.MIMEApplicationJSON] = &huma.MediaType{Schema: schemaOf(schemas, r.handler.out)}
		}
	}
	for _, p := range headers {
		response.Headers[p.name] = p.document("", false)
		response.Headers[p.name].Name = ""
	}
	return response
}
