package client

import (
	"errors"
	"fmt"
	"io"
	"net/http"
	"strconv"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/google/uuid"
)

// maxProblemBytes has room for the 1,000 ids of a refused retry, named twice.
const maxProblemBytes = 1 << 20

// Problem is an answer outside 2xx: the server's RFC 9457 document, or only
// the status if something else answered.
type Problem struct { //nolint:errname // RFC 9457's own word.
	Status int    `json:"status"`
	Title  string `json:"title"`
	// Detail names the cause and the value at fault.
	Detail string `json:"detail"`
	// MissingLogs and RefusedLogs are those that stopped a manual retry.
	MissingLogs []uuid.UUID `json:"missingLogs"`
	RefusedLogs []uuid.UUID `json:"refusedLogs"`
	// RetryAfter is the wait that the answer asked for, or zero.
	RetryAfter time.Duration `json:"-"`
}

func (p *Problem) Error() string { return p.Detail }

// StatusOf returns the HTTP status of the [*Problem] in err, or 0 if there is none.
func StatusOf(err error) int {
	if p, ok := errors.AsType[*Problem](err); ok {
		return p.Status
	}
	return 0
}

func readProblem(response *http.Response) *Problem {
	var p Problem
	title := http.StatusText(response.StatusCode)
	if json.UnmarshalRead(io.LimitReader(response.Body, maxProblemBytes), &p) != nil || p.Detail == "" {
		p = Problem{Detail: fmt.Sprintf("the answer was %d %s, and not from Hookline; check the URL and any proxy before it", response.StatusCode, title)}
	}
	p.Status, p.Title = response.StatusCode, title

	wait := response.Header.Get("Retry-After")
	if seconds, err := strconv.ParseUint(wait, 10, 32); err == nil || errors.Is(err, strconv.ErrRange) {
		p.RetryAfter = time.Duration(seconds) * time.Second
	} else if at, err := http.ParseTime(wait); err == nil {
		p.RetryAfter = max(0, time.Until(at))
	}
	return &p
}
