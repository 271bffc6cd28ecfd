package query

import (
	"cmp"
	"context"

	"github.com/gofiber/fiber/v2"

	"github.com/hookline/hookline/internal/app"
	"github.com/hookline/hookline/internal/tracing"
	"github.com/hookline/hookline/services/query/svix"
)

// mountSvix adds Svix's API, under the same limits as the routes of this package.
func (s *Service) mountSvix() {
	svix.Mount(s.server.app, svix.Config{
		App: s.app, MaxMessageBytes: s.cfg.Publisher.MaxPayload + envelopeBytes,
		Ready: func(ctx context.Context) error { return checkReady(ctx, s.cfg.Ready) },
		Serve: func(ctx *fiber.Ctx, patient bool, handle func(svix.Request) error) {
			ctx.Set(fiber.HeaderCacheControl, "no-store")
			if err := s.server.handle(ctx, patient, func(c *call) error { return handle(svixRequest{s, c}) }); err != nil {
				_ = s.server.answerError(ctx, err) // It never fails.
			}
		},
	})
}

type svixRequest struct {
	service *Service
	call    *call
}

func (r svixRequest) Context() context.Context    { return r.call.ctx }
func (r svixRequest) Trace() tracing.Context      { return r.call.trace() }
func (r svixRequest) LinkURL(token string) string { return r.service.linkURL(r.call, token) }

func (r svixRequest) Authenticate() (app.Caller, error) {
	err := r.service.authenticate(r.call)
	return r.call.caller, err
}

func (r svixRequest) Body(scheme string, limit int) ([]byte, error) {
	r.call.scheme, r.call.maxBody = scheme, cmp.Or(limit, defaultMaxBody)
	return r.call.body()
}
