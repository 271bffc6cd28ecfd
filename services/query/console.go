package query

import (
	"bytes"
	"context"
	"io"
	"net/http"
	"sync"

	"github.com/gofiber/fiber/v2"
	"github.com/gofiber/fiber/v2/middleware/adaptor"
	"github.com/valyala/fasthttp"

	"github.com/hookline/hookline/internal/views"
	"github.com/hookline/hookline/services/query/console"
)

// visitLifetime is the key under which a visit to the console hands its lifetime to the calls that it makes.
type visitLifetime struct{}

// consoleRoutes hand / and /console to the console. They are public because it
// has no rights of its own: it calls the API with its visitor's token.
func (s *Service) consoleRoutes() []route {
	serve := adaptor.HTTPHandler(s.cfg.Console(inProcess{sync.OnceValue(s.server.app.Handler)}, s.app.Links()))
	h := writes(func(c *call) error {
		// A form is charged to its sender's scheme. Without a good token, that is the one of all strangers.
		c.caller, _ = s.app.Identify(console.Token(c.header(fiber.HeaderHost), c.http.Path(), c.header(fiber.HeaderCookie)))
		body, err := c.body() // The adaptor would read one of any size.
		if err != nil {
			return err
		}
		c.http.Request().SetBodyRaw(body)
		c.http.Locals(visitLifetime{}, c.lifetime)
		return serve(c.http)
	})
	return []route{
		{method: http.MethodGet, path: "/", access: public, handler: h},
		{method: http.MethodGet, path: "/console/*", access: public, handler: h},
		{method: http.MethodPost, path: "/console/*", access: public, handler: h},
	}
}

// inProcess gives a request to the router, guards included, without a socket.
type inProcess struct {
	router func() fasthttp.RequestHandler
}

func (p inProcess) RoundTrip(r *http.Request) (*http.Response, error) {
	var exchange fasthttp.RequestCtx
	exchange.Init(&fasthttp.Request{}, nil, nil)
	if lifetime, ok := r.Context().Value(visitLifetime{}).(context.Context); ok {
		if deadline, limited := r.Context().Deadline(); limited {
			var cancel context.CancelFunc
			lifetime, cancel = context.WithDeadlineCause(lifetime, deadline, views.ErrTimeout)
			defer cancel()
		}
		exchange.SetUserValue(visitLifetime{}, lifetime)
	}
	exchange.Request.Header.SetMethod(r.Method)
	exchange.Request.SetRequestURI(r.URL.RequestURI())
	for name := range r.Header {
		exchange.Request.Header.Set(name, r.Header.Get(name))
	}
	if r.Body != nil {
		defer r.Body.Close()
		exchange.Request.SetBodyStream(r.Body, int(r.ContentLength))
	}
	p.router()(&exchange)

	response := &http.Response{
		StatusCode: exchange.Response.StatusCode(), Header: http.Header{}, Request: r,
		Body: io.NopCloser(bytes.NewReader(exchange.Response.Body())),
	}
	for name, value := range exchange.Response.Header.All() {
		response.Header.Add(string(name), string(value))
	}
	return response, nil
}
