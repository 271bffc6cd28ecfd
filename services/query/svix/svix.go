// Package svix serves Svix's API under /api/v1, so that Svix's SDKs work with Hookline.
// docs/guides/svix.md describes it for users.
//
// It is a surface over the use cases of [app], and stores nothing. An application is a scheme, an
// endpoint a webhook, a message an event, and a message at one endpoint a log. Each has a file with
// its operations and its wire types. The server around it keeps the limits on time and on bodies.
package svix

import (
	"cmp"
	"context"
	"io"
	"net/http"

	"github.com/danielgtaylor/huma/v2"
	"github.com/danielgtaylor/huma/v2/adapters/humafiber"
	"github.com/go-json-experiment/json"
	"github.com/gofiber/fiber/v2"
	"github.com/valyala/fasthttp"

	"github.com/hookline/hookline/internal/app"
	"github.com/hookline/hookline/internal/tracing"
)

// Prefix begins every path.
const Prefix = "/api/v1"

// Config is what the surface needs of the server.
type Config struct {
	App *app.App
	// Serve runs handle within the server's limits, and answers its error through [WriteError].
	// patient lifts the limit on its time.
	Serve func(ctx *fiber.Ctx, patient bool, handle func(Request) error)
	// MaxMessageBytes bounds the body that creates a message.
	MaxMessageBytes int
	// Ready says why the server cannot do its work.
	Ready func(context.Context) error
}

// Request is the server's side of one request.
type Request interface {
	// Context ends with the handler's time, which begins anew once the body is read.
	Context() context.Context
	Authenticate() (app.Caller, error)
	// Body counts against a scheme's share of the bodies that are held at once. A zero limit is the usual one.
	Body(scheme string, limit int) ([]byte, error)
	Trace() tracing.Context
	// LinkURL opens the portal with a link's token.
	LinkURL(token string) string
}

type surface struct {
	Config
	api huma.API
}

// Mount adds the operations to a router.
func Mount(router *fiber.App, cfg Config) {
	s := &surface{cfg, humafiber.New(router, huma.Config{
		OpenAPI:       &huma.OpenAPI{}, // Svix's own document describes this API, so none is served.
		Formats:       map[string]huma.Format{fiber.MIMEApplicationJSON: {Marshal: writeAnswer}, "application/problem+json": {Marshal: writeAnswer}},
		DefaultFormat: fiber.MIMEApplicationJSON,
		Transformers:  []huma.Transformer{keepParameterError},
	})}
	s.messageOperations() // First, since the router tries them in order.
	s.applicationOperations()
	s.endpointOperations()
	s.endpointActions()
	s.attemptOperations()
	s.eventTypeOperations()
	s.portalOperations()
	s.healthOperations()
}

// operation says where a handler is found, and who may call it. The use case checks that
// right too; saying it here refuses a request before its body is read.
type operation struct {
	method, path string
	need         app.Right
	// open operations ask for no token.
	open bool
	// status is that of a success; 200 if zero.
	status int
	// maxBody is in bytes; the server's usual limit if zero.
	maxBody int
	patient bool
	// createsApplication admits a path whose application does not exist yet, and leaves the call's scheme empty then.
	createsApplication bool
}

// none is an operation's parameters, or its answer, where it has none.
type none struct{}

type answer[Body any] struct {
	Status int
	Body   Body
}

// serve adds an operation. huma reads its parameters into In.
func serve[In, Out any](s *surface, op operation, handle func(*call, *In) (Out, error)) {
	guard := func(ctx huma.Context, next func(huma.Context)) {
		raw := humafiber.Unwrap(ctx)
		s.Serve(raw, op.patient, func(r Request) error {
			c := &call{Request: r, http: raw, op: &op, status: cmp.Or(op.status, http.StatusOK)}
			if err := s.admit(c); err != nil {
				return err
			}
			next(huma.WithValue(ctx, callKey{}, c))
			return c.failure
		})
	}
	described := huma.Operation{Method: op.method, Path: Prefix + op.path, Hidden: true, Middlewares: huma.Middlewares{guard}}
	huma.Register(s.api, described, func(ctx context.Context, in *In) (*answer[Out], error) {
		c := callOf(ctx)
		out, err := handle(c, in)
		if c.failure = err; err != nil {
			return &answer[Out]{Status: http.StatusNoContent}, nil //nolint:nilerr // The server answers it.
		}
		return &answer[Out]{c.status, out}, nil
	})
}

// writeAnswer does not use the connection's buffer, which would stay as large as its largest page.
func writeAnswer(w io.Writer, value any) error {
	body, err := json.Marshal(value, json.Deterministic(true), lenientJSON)
	if request, ok := w.(*fasthttp.RequestCtx); ok && err == nil {
		request.Response.SetBodyRaw(body)
	}
	return err
}

func (s *surface) healthOperations() {
	for _, method := range []string{http.MethodGet, http.MethodHead} {
		serve(s, operation{method: method, path: "/health", open: true, status: http.StatusNoContent}, func(c *call, _ *none) (none, error) {
			return none{}, s.Ready(c.Context())
		})
		serve(s, operation{method: method, path: "/health/ping", open: true, status: http.StatusNoContent}, func(*call, *none) (none, error) {
			return none{}, nil
		})
	}
}
