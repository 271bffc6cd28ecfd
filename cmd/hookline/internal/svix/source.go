package svix

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

const (
	// pageSize is the most that Svix allows.
	pageSize       = 250
	maxAnswerBytes = 128 << 20
	requestTimeout = time.Minute

	// A request is tried so often in all, if the source throttles it, and if the source fails.
	throttledTries, failedTries = 20, 5
	// Without a Retry-After, the waits double from firstWait to longestWait.
	firstWait, longestWait = time.Second, 30 * time.Second
	longestRetryAfter      = time.Hour
)

// Source reads from a server that has Svix's API. It changes nothing there.
type Source struct {
	base, token string
	http        *http.Client
	// Waiting is told of each wait before a request is sent again.
	Waiting func(wait time.Duration, cause error)
}

// NewSource makes no request. The URL may end in /api/v1.
func NewSource(address, token string) (*Source, error) {
	base, err := url.Parse(strings.TrimSpace(address))
	if err != nil || base.Host == "" || base.Scheme != "http" && base.Scheme != "https" || base.User != nil || base.RawQuery != "" || base.Fragment != "" {
		return nil, errors.New("must be an http:// or https:// URL, without a password or a query")
	}
	const prefix = "/api/v1"
	return &Source{
		base: strings.TrimSuffix(strings.TrimRight(base.String(), "/"), prefix) + prefix, token: strings.TrimSpace(token),
		// The token goes to no server but the one that was named.
		http:    &http.Client{Timeout: requestTimeout, CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }},
		Waiting: func(time.Duration, error) {},
	}, nil
}

// answerError is an answer outside 2xx. It holds nothing of the body, which could repeat a secret.
type answerError struct {
	path       string
	status     int
	retryAfter time.Duration
}

func (e *answerError) Error() string {
	text := fmt.Sprintf("the source answered %d %s for %s", e.status, http.StatusText(e.status), e.path)
	switch {
	case e.status == http.StatusUnauthorized, e.status == http.StatusForbidden:
		return text + "; check --from-token"
	case e.status < http.StatusInternalServerError && e.status != http.StatusTooManyRequests:
		return text + "; check --from"
	}
	return text
}

// statusOf returns that of the source's answer, or 0.
func statusOf(err error) int {
	if answer, ok := errors.AsType[*answerError](err); ok {
		return answer.status
	}
	return 0
}

// get reads one thing, and waits for a source that is throttling or failing.
func get[T any](ctx context.Context, s *Source, path string, query url.Values) (out T, _ error) {
	for try := 1; ; try++ {
		body, err := s.fetch(ctx, path, query)
		if err == nil {
			if json.Unmarshal(body, &out, jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true)) != nil {
				return out, fmt.Errorf("the source's answer for %s is not one of Svix's API; check --from", path)
			}
			return out, nil
		}
		wait, again := retryWait(err, try)
		if ctx.Err() != nil {
			return out, ctx.Err()
		} else if !again {
			return out, err
		}
		s.Waiting(wait, err)
		select {
		case <-ctx.Done():
			return out, ctx.Err()
		case <-time.After(wait):
		}
	}
}

// retryWait decides what follows a try that failed. They count from 1.
func retryWait(err error, try int) (wait time.Duration, again bool) {
	wait = min(firstWait<<(try-1), longestWait)
	answer, answered := errors.AsType[*answerError](err)
	if !answered {
		return wait, try < failedTries && !errors.As(err, new(*tls.CertificateVerificationError)) && !errors.Is(err, http.ErrSchemeMismatch)
	}
	if wait = cmp.Or(answer.retryAfter, wait); answer.status == http.StatusTooManyRequests {
		return wait, try < throttledTries && wait <= longestRetryAfter
	}
	return wait, try < failedTries && wait <= longestRetryAfter && answer.status >= http.StatusInternalServerError && answer.status != http.StatusNotImplemented
}

// noAnswerError does not wrap a [url.Error], which the command would take for its own server's.
type noAnswerError struct{ cause error }

func (e noAnswerError) Error() string { return "the source does not answer: " + e.cause.Error() }
func (e noAnswerError) Unwrap() error { return e.cause }

func (s *Source) fetch(ctx context.Context, path string, query url.Values) ([]byte, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, s.base+path, nil)
	if err != nil {
		return nil, err
	}
	request.URL.RawQuery = query.Encode()
	request.Header = http.Header{"Authorization": {"Bearer " + s.token}, "Accept": {"application/json"}}
	response, err := s.http.Do(request)
	if err != nil {
		return nil, noAnswerError{errors.Unwrap(err)}
	}
	defer response.Body.Close()
	body, err := io.ReadAll(io.LimitReader(response.Body, maxAnswerBytes))
	if response.StatusCode/100 != 2 {
		return nil, &answerError{path, response.StatusCode, retryAfter(response.Header.Get("Retry-After"))}
	} else if err != nil {
		return nil, noAnswerError{err}
	}
	return body, nil
}

func retryAfter(header string) time.Duration {
	if seconds, err := strconv.ParseUint(header, 10, 32); err == nil {
		return time.Duration(seconds) * time.Second
	}
	if at, err := http.ParseTime(header); err == nil {
		return max(0, time.Until(at))
	}
	return 0
}

type page[T any] struct {
	Data     []T    `json:"data"`
	Iterator string `json:"iterator"`
	Done     *bool  `json:"done"`
}

// list reads every page, oldest first. It adds its own keys to query.
func list[T any](ctx context.Context, s *Source, path string, query url.Values) (all []T, _ error) {
	query.Set("limit", strconv.Itoa(pageSize))
	query.Set("order", "ascending")
	for seen := map[string]bool{"": true}; ; {
		p, err := get[page[T]](ctx, s, path, query)
		switch all = append(all, p.Data...); {
		case err != nil:
			return nil, err
		case p.Done == nil:
			return nil, fmt.Errorf("the source's answer for %s is not a list of Svix's API; check --from", path)
		case *p.Done:
			return all, nil
		case seen[p.Iterator]:
			return nil, fmt.Errorf("the source's list %s is not done, and gives no new iterator", path)
		}
		seen[p.Iterator] = true
		query.Set("iterator", p.Iterator)
	}
}
