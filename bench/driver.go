package main

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"net/http"
	"strconv"
	"strings"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"
)

const (
	publishers   = 64
	batchSize    = 100
	payloadBytes = 1024
	sentField    = `"sent":`
	numberField  = `"number":`

	defaultScheme = "default"
	allSchemes    = "*"
)

var httpClient = &http.Client{Timeout: patience, Transport: &http.Transport{MaxIdleConnsPerHost: 2 * publishers}}

// payloadTail has as many quotes as real JSON does, because the record pays for escaping each.
var payloadTail = func() string {
	const headBytes = len(`{"sent":1234567890123456789,`)
	var items []string
	for i := range 12 {
		items = append(items, fmt.Sprintf(`{"sku":"SKU-%05d","name":"Item number %d","quantity":%d,"price":%d.90}`, 1000+i, i, i+1, 9+i))
	}
	tail := `"order":"4711","currency":"EUR","items":[` + strings.Join(items, ",") + `],"note":"`
	return tail + strings.Repeat("x", payloadBytes-headBytes-len(tail)-len(`"}`)) + `"}`
}()

// payload appends 1 KiB of JSON that says when it was made.
func payload(to []byte) []byte {
	return append(fmt.Appendf(to, `{%s%d,`, sentField, time.Now().UnixNano()), payloadTail...)
}

func event(to []byte, eventType string) []byte {
	return append(payload(fmt.Appendf(to, `{"type":%q,"data":`, eventType)), '}')
}

// numberedEvent carries a number in place of the time, so that a receiver can tell what is missing or out of order.
func numberedEvent(to []byte, eventType string, number int) []byte {
	return fmt.Appendf(to, `{"type":%q,"data":{%s%d,%s}`, eventType, numberField, number, payloadTail)
}

// integer reads the sentField or the numberField of a delivered payload.
func integer(payload io.Reader, field string) (int64, error) {
	body, err := io.ReadAll(payload)
	if err != nil {
		return 0, err
	}
	_, digits, _ := bytes.Cut(body, []byte(field))
	digits, _, _ = bytes.Cut(digits, []byte(","))
	return strconv.ParseInt(string(digits), 10, 64)
}

// batch returns batchSize events, numbered from first.
func batch(first int, eventType func(int) string) []byte {
	return batchOf(batchSize, func(to []byte, i int) []byte { return event(to, eventType(first+i)) })
}

func batchOf(size int, appendEvent func(to []byte, i int) []byte) []byte {
	body := append(make([]byte, 0, size*(payloadBytes+64)), '[')
	for i := range size {
		body = append(appendEvent(body, i), ',')
	}
	body[len(body)-1] = ']'
	return body
}

func adminHeader(scheme string) http.Header {
	return http.Header{"Authorization": {"Bearer " + secret}, "X-Scheme": {scheme}, "Content-Type": {"application/json"}}
}

func call(ctx context.Context, scheme, method, url string, body []byte) ([]byte, http.Header, error) {
	return callWith(ctx, adminHeader(scheme), method, url, body)
}

// callWith sends a request, and again after a second while it is pushed back.
func callWith(ctx context.Context, header http.Header, method, url string, body []byte) ([]byte, http.Header, error) {
	for {
		request, err := http.NewRequestWithContext(ctx, method, url, bytes.NewReader(body))
		if err != nil {
			return nil, nil, err
		}
		request.Header = header
		response, err := httpClient.Do(request)
		if err != nil {
			return nil, nil, err
		}
		answer, err := io.ReadAll(response.Body)
		_ = response.Body.Close()
		if response.StatusCode != http.StatusTooManyRequests {
			if err == nil && response.StatusCode/100 != 2 {
				err = fmt.Errorf("%s %s: %s: %s", method, url, response.Status, answer)
			}
			return answer, response.Header, err
		}
		if err := sleep(ctx, time.Second); err != nil {
			return nil, nil, err
		}
	}
}

func get(ctx context.Context, url string) ([]byte, http.Header, error) {
	return call(ctx, defaultScheme, http.MethodGet, url, nil)
}

func post(ctx context.Context, url string, body []byte) error {
	return postIn(ctx, defaultScheme, url, body)
}

func postIn(ctx context.Context, scheme, url string, body []byte) error {
	_, _, err := call(ctx, scheme, http.MethodPost, url, body)
	return err
}

// flatOut makes n calls of send, each publisher starting its next as soon as its last is answered.
func flatOut(ctx context.Context, n int, send func(ctx context.Context, i int) error) error {
	group, ctx := errgroup.WithContext(ctx)
	var next atomic.Int64
	for range publishers {
		group.Go(func() error {
			for i := int(next.Add(1)) - 1; i < n; i = int(next.Add(1)) - 1 {
				if err := send(ctx, i); err != nil {
					return err
				}
			}
			return nil
		})
	}
	return group.Wait()
}

// paced makes n calls at a steady rate, whether or not earlier ones have been answered.
func paced(ctx context.Context, n, perSecond int, send func(context.Context) error) error {
	group, ctx := errgroup.WithContext(ctx)
	start := time.Now()
	for i := range n {
		if sleep(ctx, time.Until(start.Add(time.Duration(i)*time.Second/time.Duration(perSecond)))) != nil {
			break
		}
		group.Go(func() error { return send(ctx) })
	}
	return group.Wait()
}
