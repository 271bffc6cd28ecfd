package query

import (
	"bytes"
	"net/http"
	"reflect"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/hookline/hookline/internal/app"
)

func (s *Service) testRoutes() []route {
	h := gives(s.testWebhook)
	h.in = reflect.TypeFor[testInput]()
	return []route{{
		method: http.MethodPost, path: "/api/Webhook/{id}/Test", access: managers, handler: h,
		status: http.StatusAccepted, maxBody: s.cfg.Publisher.MaxPayload + envelopeBytes,
		id: "testWebhook", summary: "Send a test event to this webhook alone", description: "Without a body, or with one that has no member type, it sends hookline.test.",
		example: `{"type": "order.created", "data": {"total": 120}}`, optionalBody: true,
	}}
}

// testInput's members are of type field, as eventInput's are.
type testInput struct {
	Type field[label]          `json:"type,omitzero" doc:"The webhook need not ask for it. Without it, the body is ignored."`
	Data field[jsontext.Value] `json:"data,omitzero" doc:"Any JSON value. If it is left out, the type's first example in the catalogue."`
}

// testInput ignores a body that names no type, since programs that were written when the route took none may send anything.
func (c *call) testInput() (in testInput, err error) {
	if c.compressed() {
		return in, nil
	}
	body, err := c.body()
	if err == nil && namesType(body) {
		err = unmarshalBody(body, &in)
	}
	return in, err
}

// namesType reports whether body begins as a JSON object with a member type that is not null, whatever is wrong with the rest.
func namesType(body []byte) bool {
	if isUTF16(body) {
		body = bytes.ReplaceAll(body[2:], []byte{0}, nil) // Which leaves its ASCII.
	}
	dec := jsontext.NewDecoder(bytes.NewBuffer(body), payloadOptions)
	if start, err := dec.ReadToken(); err != nil || start.Kind() != '{' {
		return false
	}
	for {
		name, err := dec.ReadToken()
		if err != nil || name.Kind() != '"' {
			return false
		}
		if strings.EqualFold(name.String(), "type") {
			return dec.PeekKind() != 'n'
		}
		if dec.SkipValue() != nil {
			return false
		}
	}
}

func (s *Service) testWebhook(c *call) (app.TestReceipt, error) {
	in, err := c.testInput()
	if err != nil {
		return app.TestReceipt{}, err
	}
	id, err := s.pathWebhook(c)
	if err != nil {
		return app.TestReceipt{}, err
	}
	return s.app.TestWebhook(c.ctx, c.caller, c.scheme, id, app.TestEvent{Type: string(in.Type.value), Payload: in.Data.value})
}
