package query

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"net/url"
	"reflect"
	"regexp"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/gofiber/fiber/v2"
	"github.com/google/uuid"

	"github.com/hookline/hookline/internal/app"
)

var pathParameter = regexp.MustCompile(`\{(\w+)\}`)

// restParameter ends a path, and takes all the rest of it, slashes included.
const restParameter = "{name}"

// route is one operation: what the router matches, who may call it, and what
// the OpenAPI document says of it.
type route struct {
	method, path string
	access       access
	handler      handler
	// query lists the keys that the route takes. Any other is refused.
	query []parameter
	// status is that of a success; 200 if zero.
	status int
	// maxBody is in bytes; 1 MiB if zero.
	maxBody int
	// patient lifts the 30 seconds that a handler otherwise has.
	patient bool
	// idempotent hands the header Idempotency-Key to the use case, which must be one that heeds it.
	idempotent bool

	// The rest is for the document alone.
	id, tag, summary, description string
	headers                       []parameter
	// example is a request's body, which is required unless optionalBody is set.
	example      string
	optionalBody bool
	// required and notNull name members of the body of which this route asks more than others of its type do.
	required, notNull []string
	// answerHeaders come with a success.
	answerHeaders []parameter
	// also holds the statuses that do not follow from the fields above, with their meanings.
	also map[int]string
}

func (r *route) success() int { return cmp.Or(r.status, http.StatusOK) }

func (r *route) bodyLimit() int { return cmp.Or(r.maxBody, defaultMaxBody) }

func tagged(tag string, groups ...[]route) []route {
	routes := slices.Concat(groups...)
	for i := range routes {
		routes[i].tag = tag
	}
	return routes
}

// handler is a function with the types of its body and its answer, either of which may be nil.
type handler struct {
	run     func(*call) error
	in, out reflect.Type
	// media lists the answer's media types, other than out's JSON.
	media []string
}

// takes makes a handler that reads a JSON body and answers with JSON.
func takes[In, Out any](handle func(*call, In) (Out, error)) handler {
	h := gives(func(c *call) (out Out, err error) {
		var in In
		if err := c.decode(&in); err != nil {
			return out, err
		}
		return handle(c, in)
	})
	h.in = reflect.TypeFor[In]()
	return h
}

// gives makes a handler that answers with JSON, or for [nothing] with no body.
func gives[Out any](handle func(*call) (Out, error)) handler {
	var h handler
	if out := reflect.TypeFor[Out](); out != reflect.TypeFor[nothing]() {
		h.out = out
	}
	h.run = func(c *call) error {
		out, err := handle(c)
		if err != nil || h.out == nil {
			return err
		}
		// Not into Fiber's buffer, which an open connection would keep at the size of its largest page.
		body, err := json.Marshal(&out, answerOptions)
		if err != nil {
			return &problem{Status: http.StatusInternalServerError, Detail: "the answer could not be written as JSON", cause: err}
		}
		c.http.Set(fiber.HeaderContentType, fiber.MIMEApplicationJSON)
		return c.send(body)
	}
	return h
}

// writes makes a handler that writes its own answer, in one of these media types.
func writes(run func(*call) error, media ...string) handler { return handler{run: run, media: media} }

// nothing is the answer that has no body.
type nothing struct{}

var answerOptions = json.JoinOptions(json.Deterministic(true), jsontext.AllowInvalidUTF8(true))

// call is one request. Its fields and methods give copies, which may be kept;
// a string taken from http is overwritten when the handler returns.
type call struct {
	http   *fiber.Ctx
	server *server
	// ctx is lifetime, with the handler's time limit.
	ctx, lifetime context.Context
	// stopClock is nil for a patient route, and stopWatch unless [call.watchClient] was called.
	stopClock, stopWatch func()
	// nested is set for the console's calls, which have no connection of their own.
	nested bool
	turn   turn

	caller app.Caller
	// right is the route's, which the caller has.
	right app.Right
	// scheme is an existing scheme's id, or * where the route allows that.
	scheme string
	// query holds the values that are not empty, under the names that the route declares.
	query   map[string]string
	maxBody int
}

// startClock gives the handler all its time, from now.
func (c *call) startClock() {
	if c.stopClock != nil {
		c.stopClock()
	}
	c.ctx, c.stopClock = context.WithTimeout(c.lifetime, handlerTimeout)
}

func (c *call) end() {
	if c.stopClock != nil {
		c.stopClock()
	}
	if c.stopWatch != nil {
		c.stopWatch()
	}
	c.turn.keep(0)
}

func (c *call) header(name string) string {
	return strings.TrimSpace(string(c.http.Request().Header.Peek(name)))
}

// id returns the path's {id}, decoded.
func (c *call) id() (string, error) { return unescape("id", c.http.Params("id")) }

// name returns the path's [restParameter], decoded.
func (c *call) name() (string, error) { return unescape("name", c.http.Params("+")) }

func unescape(what, escaped string) (string, error) {
	text, err := url.PathUnescape(strings.Clone(escaped))
	if err != nil {
		return "", badRequest("the path's %s: %v", what, err)
	}
	return strings.TrimSpace(text), nil
}

// uuid returns the path's {id}, which names a thing of this kind.
func (c *call) uuid(kind string) (uuid.UUID, error) {
	text, err := c.id()
	if err != nil {
		return uuid.Nil, err
	}
	id, err := parseUUID(text)
	if err != nil {
		return uuid.Nil, refuse(http.StatusNotFound, "there is no such %s: %v", kind, err)
	}
	return id, nil
}

func parseUUID(text string) (uuid.UUID, error) {
	id, err := uuid.Parse(strings.TrimSpace(text))
	if err != nil {
		return uuid.Nil, fmt.Errorf("%.80q is not a UUID", text)
	}
	return id, nil
}
