package query

import (
	"errors"
	"fmt"
	"math"
	"net/http"
	"strconv"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/gofiber/fiber/v2"
	"github.com/google/uuid"
	"github.com/valyala/fasthttp"

	"github.com/hookline/hookline/internal/app"
	"github.com/hookline/hookline/services/query/svix"
)

const problemJSON = "application/problem+json"

// problem is an error as RFC 9457 writes it.
type problem struct {
	Type   string `json:"type" example:"about:blank"`
	Title  string `json:"title" example:"Bad Request"`
	Status int    `json:"status" example:"400"`
	Detail string `json:"detail" doc:"The cause, and the value at fault."`

	MissingLogs []uuid.UUID `json:"missingLogs,omitempty" doc:"Of a manual retry: the logs that do not exist."`
	RefusedLogs []uuid.UUID `json:"refusedLogs,omitempty" doc:"Of a manual retry: the logs that cannot be sent again."`

	// cause goes to the server's log and not to the client: it can name hosts and users.
	cause error
	// retryAfter is for the header, which says one second at least.
	retryAfter time.Duration
}

func (p *problem) Error() string { return p.Detail }

func refuse(status int, format string, args ...any) *problem {
	return &problem{Status: status, Detail: fmt.Sprintf(format, args...)}
}

func badRequest(format string, args ...any) *problem {
	return refuse(http.StatusBadRequest, format, args...)
}

var statusOfKind = map[app.Kind]int{
	app.Invalid:         http.StatusBadRequest,
	app.Unauthenticated: http.StatusUnauthorized,
	app.Forbidden:       http.StatusForbidden,
	app.NotFound:        http.StatusNotFound,
	app.Conflict:        http.StatusConflict,
	app.TooLarge:        http.StatusRequestEntityTooLarge,
	app.Busy:            http.StatusTooManyRequests,
	app.Unavailable:     http.StatusServiceUnavailable,
}

// explain renders a handler's own error, or a use case's.
func explain(err error) *problem {
	if p, ok := errors.AsType[*problem](err); ok {
		return p
	}
	if is[svix.NotImplementedError](err) {
		return refuse(http.StatusNotImplemented, "%v", err)
	}
	e := app.Explain(err)
	return &problem{Status: statusOfKind[e.Kind], Detail: e.Detail, MissingLogs: e.MissingLogs, RefusedLogs: e.RefusedLogs, cause: e.Cause, retryAfter: e.RetryAfter}
}

func is[E error](err error) bool { return errors.As(err, new(E)) }

// explainRouter words the errors that arise before any handler runs.
func explainRouter(c *fiber.Ctx, err *fiber.Error) *problem {
	if lack := svix.Lacks(c.Method(), c.Path()); lack != nil && (err.Code == http.StatusNotFound || err.Code == http.StatusMethodNotAllowed) {
		return explain(lack)
	}
	switch err.Code {
	case http.StatusNotFound:
		if svix.Serves(c.Path()) {
			return refuse(err.Code, "there is no operation %s %.200q; the guide \"Move from Svix\" lists them", c.Method(), c.Path())
		}
		return refuse(err.Code, "there is no route %s %.200q; /openapi.json lists them", c.Method(), c.Path())
	case http.StatusMethodNotAllowed:
		return refuse(err.Code, "%.200q does not take %s; use %s", c.Path(), c.Method(), c.GetRespHeader(fiber.HeaderAllow))
	case http.StatusRequestHeaderFieldsTooLarge:
		return refuse(err.Code, "the URL and the headers have more than %d bytes together", maxHeaderBytes)
	case http.StatusRequestTimeout:
		return refuse(err.Code, "the request did not arrive in time")
	default:
		return badRequest("the request is not valid HTTP/1.1")
	}
}

func (s *server) answerError(c *fiber.Ctx, err error) error {
	p := explain(err)
	if routing, ok := errors.AsType[*fiber.Error](err); ok {
		p = explainRouter(c, routing)
	}
	if p.cause != nil {
		s.log.Error().Err(p.cause).Str("method", c.Method()).Str("route", c.Route().Path).Int("status", p.Status).Msg("request failed")
	}
	p.write(c.Context())
	return nil
}

func (p *problem) write(request *fasthttp.RequestCtx) {
	answer := *p
	answer.Type, answer.Title = "about:blank", http.StatusText(p.Status)
	if p.Status == http.StatusUnauthorized {
		request.Response.Header.Set(fiber.HeaderWWWAuthenticate, "Bearer")
	}
	if asksToRetry(p.Status) {
		request.Response.Header.Set(fiber.HeaderRetryAfter, strconv.Itoa(p.retrySeconds()))
	}
	if svix.Serves(string(request.URI().PathOriginal())) {
		svix.WriteError(request, p.Status, p.Detail)
		return
	}
	request.SetStatusCode(p.Status)
	request.SetContentType(problemJSON)
	request.ResetBody()
	_ = json.MarshalWrite(request, &answer, answerOptions) // Text and numbers, into memory, cannot fail.
}

func (p *problem) retrySeconds() int { return max(1, int(math.Ceil(p.retryAfter.Seconds()))) }

func asksToRetry(status int) bool {
	return status == http.StatusTooManyRequests || status == http.StatusServiceUnavailable
}
