package main

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"strings"

	"github.com/hookline/hookline/client"
)

// usageError makes the command exit 2.
type usageError struct{ error }

func (e usageError) Unwrap() error { return e.error }

func usagef(format string, args ...any) error { return usageError{fmt.Errorf(format, args...)} }

// explain words an error for a person, with what to do next where the cause alone does not say.
func explain(err error) string {
	text := err.Error()
	if errors.Is(err, context.Canceled) {
		return strings.Replace(text, context.Canceled.Error(), "interrupted", 1)
	}
	if failed, ok := errors.AsType[*url.Error](err); ok && errors.As(err, new(*net.OpError)) {
		return strings.Replace(text, failed.Error(), "the server does not answer: "+failed.Err.Error(), 1) +
			"; start it with hookline serve, or name another with --url"
	}
	switch status := client.StatusOf(err); {
	case status == http.StatusUnauthorized:
		return text + "; check --token or HOOKLINE_TOKEN"
	case status == http.StatusForbidden:
		return text + "; check --scheme, or use a token with more rights"
	case status == http.StatusNotFound && strings.HasPrefix(text, "scheme "):
		return text + "; hookline scheme list shows those that do"
	case status == http.StatusBadRequest && strings.HasPrefix(text, "X-Scheme:"):
		return "--scheme" + strings.TrimPrefix(text, "X-Scheme")
	case status == http.StatusNotFound && strings.HasPrefix(text, "event type "):
		return text + "; hookline event-type list shows those that do"
	case status == http.StatusNotFound && strings.HasPrefix(text, "log "):
		return text + "; hookline logs --scheme '*' lists those of every scheme"
	case status == http.StatusNotFound && strings.HasPrefix(text, "webhook "):
		return text + "; hookline webhook list --scheme '*' shows those that do"
	}
	return text
}
