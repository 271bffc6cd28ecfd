package query

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"runtime/debug"
	"slices"
	"strings"
	"time"

	"github.com/gofiber/fiber/v2"
	"github.com/rs/zerolog"
	"github.com/valyala/fasthttp"

	"github.com/hookline/hookline/internal/app"
)

const (
	// maxHeaderBytes holds the longest filter with every byte percent-encoded
	// (24 KiB), beside sorts, a cursor and a browser's headers.
	maxHeaderBytes = 64 << 10

	headerTimeout = 15 * time.Second
	// transferTimeout bounds reading a body and writing an answer. The second
	// clock starts when the handler returns, so a long Recover does not use it up.
	transferTimeout = 2 * time.Minute
	// idleTimeout outlasts the 90 s of Go's client and the 60 s of most load
	// balancers, so that they close a connection first and never write to a closed one.
	idleTimeout    = 2 * time.Minute
	handlerTimeout = 30 * time.Second
	shutdownGrace  = 20 * time.Second
)

// server is Fiber, set up for clients that may be slow, careless or unknown.
type server struct {
	app  *fiber.App
	log  zerolog.Logger
	room *capacity
	// lifetime outlives the context given to serve, so that requests in flight can finish.
	lifetime context.Context
	abort    context.CancelFunc
}

func newServer(log zerolog.Logger) *server {
	// An outage fails thousands of requests a second, all for one reason.
	s := &server{log: log.Sample(&zerolog.BurstSampler{Burst: 5, Period: time.Second}), room: newCapacity()}
	s.lifetime, s.abort = context.WithCancel(context.Background())
	s.app = fiber.New(fiber.Config{
		ErrorHandler:   s.answerError,
		Concurrency:    maxConnections,
		ReadBufferSize: maxHeaderBytes,
		ReadTimeout:    headerTimeout,
		WriteTimeout:   transferTimeout,
		IdleTimeout:    idleTimeout,
		// At most 8 KiB of a body is held until a handler, behind its guard, asks for it.
		StreamRequestBody:            true,
		DisablePreParseMultipartForm: true,
	})
	core := s.app.Server()
	core.CloseOnShutdown = true
	core.ConnState = hurryRefusal(core)
	core.SecureErrorLogMessage = true // Or a parse error quotes the headers, token included.
	core.HeaderReceived = func(header *fasthttp.RequestHeader) fasthttp.RequestConfig {
		if length := header.ContentLength(); length > 0 || length == chunked {
			return fasthttp.RequestConfig{ReadTimeout: transferTimeout}
		}
		return fasthttp.RequestConfig{}
	}
	return s
}

// mount puts each route behind admit.
func (s *server) mount(routes []route, admit func(*call, access) error) {
	for _, r := range routes {
		handle := func(ctx *fiber.Ctx) error {
			return s.handle(ctx, r.patient, func(c *call) error { return s.run(&r, c, admit) })
		}
		path := pathParameter.ReplaceAllString(strings.Replace(r.path, restParameter, "+", 1), ":$1")
		s.app.Add(r.method, path, handle)
		if r.method == http.MethodGet {
			s.app.Head(path, handle)
		}
	}
}

// handle runs one call within the server's limits. patient lifts the one on its time.
func (s *server) handle(ctx *fiber.Ctx, patient bool, run func(*call) error) (err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = &problem{
				Status: http.StatusInternalServerError, Detail: "Hookline has a fault; the server's log says where",
				cause: fmt.Errorf("panic: %v\n%s", cause, debug.Stack()),
			}
		}
	}()
	c := s.newCall(ctx)
	defer c.end()
	if method := ctx.Method(); method == http.MethodGet || method == http.MethodHead { // A change is carried through, whether or not anyone waits for it.
		c.watchClient()
	}
	if !patient {
		c.startClock()
	}
	if err = run(c); err != nil && errors.Is(context.Cause(c.lifetime), errClientLeft) {
		return errClientLeft // Whatever failed for it is no fault to log.
	}
	return err
}

func (s *server) newCall(ctx *fiber.Ctx) *call {
	lifetime, nested := ctx.Locals(visitLifetime{}).(context.Context)
	if !nested {
		lifetime = s.lifetime
	}
	return &call{http: ctx, server: s, ctx: lifetime, lifetime: lifetime, nested: nested}
}

func (s *server) run(r *route, c *call, admit func(*call, access) error) error {
	if r.access != public {
		c.http.Set(fiber.HeaderCacheControl, "no-store")
		if err := admit(c, r.access); err != nil {
			return err
		}
		if err := c.readQuery(r.query); err != nil {
			return err
		}
	}
	if r.idempotent {
		c.caller.Idempotency = app.Idempotency{Key: c.header(headerIdempotencyKey), Route: r.id}
	}
	c.http.Status(r.success())
	c.maxBody = r.bodyLimit()
	return r.handler.run(c)
}

func (s *server) serve(ctx context.Context, ln net.Listener) error {
	defer s.abort()
	core, route := s.app.Server(), s.app.Handler()
	core.Handler = func(request *fasthttp.RequestCtx) {
		request.Response.Header.Set(fiber.HeaderXContentTypeOptions, "nosniff")
		if method := string(request.Method()); slices.Contains(fiber.DefaultMethods, method) {
			route(request)
		} else { // Fiber would answer in plain text.
			refuse(http.StatusNotImplemented, "%.20q is not a method that Hookline knows", method).write(request)
		}
		discardBody(request)
	}
	stopped := make(chan error, 1)
	go func() { stopped <- core.Serve(ln) }()
	select {
	case err := <-stopped:
		return fmt.Errorf("serve HTTP: %w", cmp.Or(err, net.ErrClosed))
	case <-ctx.Done():
	}

	// Closed here because Shutdown misses a listener that Serve has not yet taken.
	_ = ln.Close()
	err := <-stopped
	grace, cancel := context.WithTimeout(context.WithoutCancel(ctx), shutdownGrace)
	defer cancel()
	if errors.Is(core.ShutdownWithContext(grace), context.DeadlineExceeded) {
		s.log.Warn().Msg("stopping with HTTP requests unfinished")
	}
	return err
}
