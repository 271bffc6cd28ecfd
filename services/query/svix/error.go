package svix

import (
	"cmp"
	"errors"
	"fmt"
	"net/http"
	"reflect"
	"regexp"
	"slices"
	"strings"

	"github.com/danielgtaylor/huma/v2"
	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/gofiber/fiber/v2"
	"github.com/valyala/fasthttp"

	"github.com/hookline/hookline/internal/app"
)

func refuse(kind app.Kind, format string, args ...any) error {
	return &app.Error{Kind: kind, Detail: fmt.Sprintf(format, args...)}
}

// invalid takes a text that begins with the field at fault and a colon, as those of the use cases do.
func invalid(format string, args ...any) error { return refuse(app.Invalid, format, args...) }

func isKind(err error, kind app.Kind) bool { return err != nil && app.Explain(err).Kind == kind }

func isNotFound(err error) bool { return isKind(err, app.NotFound) }

// NotImplementedError refuses an operation that Hookline lacks. The server answers it with a 501.
type NotImplementedError string

func (e NotImplementedError) Error() string { return string(e) }

// lacking matches the paths of what only Svix's hosted service has, and of its open server's queue.
var lacking = regexp.MustCompile(`^` + Prefix + `/(admin|background-task|connector|environment|operational-webhook|stats|stream|auth/stream[^/]*|` +
	`event-type/(import|schema)/[^/]+|app/[^/]+/(autoconfig|destination|integration|poller|polling-endpoint|stats|` +
	`endpoint/[^/]+/(auto-config|bulk-replay|transformation)|msg/(bulk-expunge|expunge-all-contents|precheck)))(/|$)`)

// Lacks returns a [NotImplementedError] for a request without a route that is one of Svix's operations, and otherwise nil.
func Lacks(method, path string) error {
	if !lacking.MatchString(path) {
		return nil
	}
	return NotImplementedError(fmt.Sprintf("Hookline does not have Svix's operation %s %.200s; its guide \"Move from Svix\" says what takes its place", method, path))
}

// Serves reports whether a path is this API's, whose errors [WriteError] writes.
func Serves(path string) bool {
	return len(path) >= len(Prefix) && strings.EqualFold(path[:len(Prefix)], Prefix) && (len(path) == len(Prefix) || path[len(Prefix)] == '/')
}

type httpError struct {
	Code   string `json:"code"`
	Detail string `json:"detail"`
}

type validationErrors struct {
	Detail []validationError `json:"detail"`
}

type validationError struct {
	Loc  []string `json:"loc"`
	Msg  string   `json:"msg"`
	Type string   `json:"type"`
}

// codes holds those that do not follow from the status's name.
var codes = map[int]string{
	http.StatusUnauthorized:          "authentication_failed",
	http.StatusForbidden:             "insufficient_access",
	http.StatusRequestEntityTooLarge: "payload_too_large",
}

// WriteError answers in Svix's shapes, in which a bad request is a 422.
func WriteError(request *fasthttp.RequestCtx, status int, detail string) {
	request.SetContentType(fiber.MIMEApplicationJSON)
	if status == http.StatusBadRequest {
		request.SetStatusCode(http.StatusUnprocessableEntity)
		_ = writeAnswer(request, validationErrors{[]validationError{locate(detail)}}) // Text cannot fail.
		return
	}
	request.SetStatusCode(status)
	_ = writeAnswer(request, httpError{cmp.Or(codes[status], strings.ReplaceAll(strings.ToLower(http.StatusText(status)), " ", "_")), detail})
}

var (
	leadingField = regexp.MustCompile(`^([\w.-]+)(?:\["?(.*?)"?\])?: `)
	// svixNames holds the places that the use cases call something else.
	svixNames = map[string]string{
		"type": "body.eventType", "data": "body.payload", "id": "body.eventId", "schema": "body.schemas", "grace": "body.gracePeriodSeconds",
		"expiresIn": "body.expiry", "limits.deliveriesPerSecond": "body.rateLimit", "Idempotency-Key": "header.idempotency-key",
	}
)

// locate finds the place at fault in the words that begin an error.
func locate(detail string) validationError {
	fault := validationError{Loc: []string{"body"}, Msg: detail, Type: "value_error"}
	found := leadingField.FindStringSubmatch(detail)
	if found == nil {
		return fault
	}
	place := strings.Split(cmp.Or(svixNames[found[1]], found[1]), ".")
	if !slices.Contains([]string{"body", "query", "header"}, place[0]) {
		place = slices.Insert(place, 0, "body")
	}
	if found[2] != "" {
		place = append(place, found[2])
	}
	fault.Loc, fault.Msg = place, strings.Join(place[min(1, len(place)-1):], ".")+": "+detail[len(found[0]):]
	return fault
}

// keepParameterError hands huma's refusal of a parameter to the server, which answers every error.
func keepParameterError(ctx huma.Context, _ string, body any) (any, error) {
	if refusal, ok := body.(*huma.ErrorModel); ok && len(refusal.Errors) > 0 {
		callOf(ctx.Context()).failure = invalid("%s: %.300s", refusal.Errors[0].Location, refusal.Errors[0].Message)
	}
	return body, nil
}

// explainJSON quotes nothing of the body but a member's name, since a value may be a secret.
func explainJSON(err error) error {
	if syntax, ok := errors.AsType[*jsontext.SyntacticError](err); ok {
		return invalid("the body is not JSON in UTF-8, at byte %d", syntax.ByteOffset)
	}
	semantic, ok := errors.AsType[*json.SemanticError](err)
	if !ok || semantic.GoType == nil {
		return invalid("the body is not JSON in UTF-8")
	}
	place := strings.Join(append([]string{"body"}, slices.Collect(semantic.JSONPointer.Tokens())...), ".")
	return invalid("%.200s: must be %s", place, wanted(semantic.GoType))
}

func wanted(t reflect.Type) string {
	switch kind := t.Kind(); {
	case t == reflect.TypeFor[instant]():
		return "a time like 2026-03-01T12:00:00Z"
	case kind == reflect.Struct, kind == reflect.Map:
		return "an object"
	case kind == reflect.Slice:
		return "an array"
	case kind == reflect.Bool:
		return "true or false"
	case kind == reflect.String:
		return "a string"
	case kind == reflect.Float64:
		return "a number"
	}
	return "a whole number that is neither negative nor too large"
}
