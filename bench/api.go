package main

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"strconv"
	"strings"
	"time"
)

// webhook is the body that creates one. Without EventTypes it gets every event of its scheme.
type webhook struct {
	URL        string   `json:"url"`
	EventTypes []string `json:"eventTypes,omitempty"`
	Filter     string   `json:"filter,omitempty"`
	Transform  string   `json:"transform,omitempty"`
	Status     string   `json:"status,omitempty"`
	Ordered    bool     `json:"ordered,omitempty"`
	RateLimit  float64  `json:"rateLimit,omitempty"`
	Policy     *policy  `json:"policy,omitempty"`
}

type policy struct {
	Timeout  string   `json:"timeout,omitempty"`
	Schedule []string `json:"schedule,omitempty"`
	Jitter   float64  `json:"jitter"`
}

// retryAfter is the policy with exactly these waits.
func retryAfter(waits ...time.Duration) *policy {
	p := &policy{}
	for _, wait := range waits {
		p.Schedule = append(p.Schedule, wait.String())
	}
	return p
}

func (s *server) awaitReady(ctx context.Context) error {
	for start := time.Now(); ; {
		_, _, err := get(ctx, s.URL+"/readyz")
		if err == nil || time.Since(start) > patience || sleep(ctx, 100*time.Millisecond) != nil {
			return err
		}
	}
}

func (s *server) addScheme(ctx context.Context, id string) error {
	return post(ctx, s.URL+"/api/Scheme", fmt.Appendf(nil, `{"id":%q,"name":%[1]q}`, id))
}

func (s *server) addWebhook(ctx context.Context, scheme string, w webhook) (id string, err error) {
	body, err := json.Marshal(w)
	if err != nil {
		return "", err
	}
	answer, _, err := call(ctx, scheme, http.MethodPost, s.URL+"/api/Webhook", body)
	if err != nil {
		return "", err
	}
	var created struct{ ID string }
	err = json.Unmarshal(answer, &created)
	return created.ID, err
}

// webhook subscribes url to one type, in the default scheme.
func (s *server) webhook(ctx context.Context, url, eventType string) error {
	_, err := s.addWebhook(ctx, defaultScheme, webhook{URL: url, EventTypes: []string{eventType}})
	return err
}

// logs counts those of the default scheme that pass a filter.
func (s *server) logs(ctx context.Context, filter string) (int, error) {
	return s.count(ctx, defaultScheme, "WebhookLog", filter)
}

func (s *server) count(ctx context.Context, scheme, list, filter string) (int, error) {
	_, header, err := call(ctx, scheme, http.MethodGet, s.URL+"/api/"+list+"?pageSize=1&count=true&filters="+filter, nil)
	if err != nil {
		return 0, err
	}
	return strconv.Atoi(header.Get("X-Total-Count"))
}

// awaitListed waits until want entries of a list pass a filter, in all schemes together. It asks seldom, because the server pays for each count.
func (s *server) awaitListed(ctx context.Context, list, filter string, want int) error {
	return reach(ctx, list+"s with "+filter, want, 500*time.Millisecond, func() (int, error) { return s.count(ctx, allSchemes, list, filter) })
}

// eventsWaiting is the number that are not yet fanned out.
func (s *server) eventsWaiting(ctx context.Context) (int, error) {
	return s.metric(ctx, `hookline_backlog{stage="events"}`)
}

func (s *server) metric(ctx context.Context, gauge string) (int, error) {
	metrics, _, err := get(ctx, s.URL+"/metrics")
	if err != nil {
		return 0, err
	}
	_, value, found := strings.Cut(string(metrics), "\n"+gauge+" ")
	if !found {
		return 0, fmt.Errorf("/metrics lacks %s", gauge)
	}
	value, _, _ = strings.Cut(value, "\n")
	number, err := strconv.ParseFloat(value, 64)
	return int(number), err
}
