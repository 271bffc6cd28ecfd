package svix

import (
	"bytes"
	"context"
	"fmt"
	"net/http"
	"net/url"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/gofiber/fiber/v2"

	"github.com/hookline/hookline/events"
	"github.com/hookline/hookline/internal/app"
)

// lenientJSON lets through what is the receiver's business: repeated names and lone \uD800 escapes in a payload.
var lenientJSON = json.JoinOptions(jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true))

// call is one request. A string taken from http, as huma's parameters are, is overwritten when it has been answered.
type call struct {
	Request
	http *fiber.Ctx
	op   *operation

	caller app.Caller
	// scheme is the id of the path's application, if the operation's right is one in a scheme.
	scheme string
	// status is that of a success, and failure what the server answers in its place.
	status  int
	failure error
}

type callKey struct{}

// callOf returns the call that [serve] has put into a context.
func callOf(ctx context.Context) *call { return ctx.Value(callKey{}).(*call) }

// admit sets c's caller and scheme, or refuses the call.
func (s *surface) admit(c *call) (err error) {
	if c.op.open {
		return nil
	}
	if c.caller, err = c.Authenticate(); err != nil {
		return err
	}
	if c.op.method == http.MethodPost {
		c.caller.Idempotency = app.Idempotency{Key: strings.TrimSpace(strings.Clone(c.http.Get("Idempotency-Key"))), Route: c.op.path}
	}
	if !c.op.need.InScheme {
		return s.App.Check(c.caller, "", c.op.need)
	}
	c.scheme, err = s.App.FindScheme(c.caller, c.name("app"), c.op.need)
	if c.op.createsApplication && isNotFound(err) {
		return nil
	}
	return err
}

// once runs act, or answers a repeat of the request as the first was answered. The body must have been read.
// A key holds for one target: the things in the path below its application.
func once[Out any](s *surface, c *call, act func(seed []byte) (Out, error), target ...string) (out Out, _ error) {
	who := c.caller
	who.Idempotency.Route += fmt.Sprintf(" %q", target)
	answer, err := s.App.Act(c.Context(), who, c.scheme, c.op.need, func(seed []byte) ([]byte, error) {
		first, err := act(seed)
		if err != nil {
			return nil, err
		}
		return json.Marshal(first, lenientJSON)
	})
	if err == nil {
		err = json.Unmarshal(answer, &out, lenientJSON)
	}
	return out, err
}

// name returns one of the path's parameters, decoded.
func (c *call) name(parameter string) string {
	name := strings.Clone(c.http.Params(parameter))
	if decoded, err := url.PathUnescape(name); err == nil {
		name = decoded
	}
	return strings.TrimSpace(name)
}

// decode reads the body into a pointer, and passes over the fields that it does not know. An empty body leaves it as it is.
func (c *call) decode(into any) error {
	body, err := c.Body(c.scheme, c.op.maxBody)
	if err != nil || len(bytes.TrimSpace(body)) == 0 {
		return err
	}
	c.caller.Idempotency.Body = body
	if err := json.Unmarshal(body, into, lenientJSON); err != nil {
		return explainJSON(err)
	}
	return nil
}

// optional is a member of a body that may be left out, or be null, which gives the zero value.
type optional[T any] struct {
	value T
	given bool
}

// UnmarshalJSONFrom implements [json.UnmarshalerFrom].
func (o *optional[T]) UnmarshalJSONFrom(d *jsontext.Decoder) error {
	o.given = true
	return json.UnmarshalDecode(d, &o.value)
}

// mode says what a member that is left out means.
type mode int

const (
	// keep leaves the stored value, as a PATCH does.
	keep mode = iota
	// reset gives the default, as a POST or a PUT does.
	reset
)

// field returns o as the use cases take it, where nil changes nothing.
func (o *optional[T]) field(m mode) *T {
	if !o.given && m == keep {
		return nil
	}
	return &o.value
}

// uidFor returns the uid of a PUT. A path that names a thing by its uid stands for a uid that the
// body leaves out, so that the same PUT finds the same thing again.
func uidFor(given optional[string], name string, exists bool, current *string) string {
	if given.given || exists && (current == nil || *current != strings.TrimPrefix(name, events.UIDPrefix)) {
		return given.value
	}
	return strings.TrimPrefix(name, events.UIDPrefix)
}
