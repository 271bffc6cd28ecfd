package main

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"net/http"
	"net/http/cookiejar"
	"net/url"
	"strings"
	"time"
)

const (
	platformSchemes = 10_000
	// platformEvents go to both of a scheme's webhooks, so they make a hundred logs.
	platformEvents = 50
	// pausedEvery says which webhooks are paused, and so have a backlog: one in every fifth scheme.
	pausedEvery = 10
	// maxPlatformRatio bounds a request's time, in pages of logs.
	maxPlatformRatio = 10
)

// platform times what the operator of many schemes asks for, against a page of logs.
func (b *bench) platform(ctx context.Context) error {
	s, err := b.start(ctx, "disk")
	if err != nil {
		return err
	}
	defer s.stop()
	schemes := b.count(platformSchemes)
	logs, err := b.fillPlatform(ctx, s, schemes)
	if err != nil {
		return err
	}
	session, err := signIn(ctx, s)
	if err != nil {
		return err
	}
	api := func(scheme, path string) func() ([]byte, error) {
		return func() ([]byte, error) {
			answer, _, err := call(ctx, scheme, http.MethodGet, s.URL+path, nil)
			return answer, err
		}
	}
	page := func(query string) func() ([]byte, error) {
		return func() ([]byte, error) { return browse(ctx, session, s.URL+"/console/schemes"+query) }
	}
	// The first scheme has a backlog. Every answer must name it, or some other of the load's.
	one, some := schemeID(0), strings.TrimSuffix(schemeID(0), "0")
	b.profile(ctx, s, "platform")
	for _, request := range []struct {
		name string
		send func() ([]byte, error)
	}{
		{"`Backlog` of all", api(allSchemes, "/api/Backlog")},
		{"`Backlog` of one", api(one, "/api/Backlog")},
		{"`Usage` of all", api(allSchemes, "/api/Usage")},
		{"`Usage` of one", api(one, "/api/Usage")},
		{"`GET /api/Event` of one", api(one, "/api/Event")},
		{"the console's page of schemes", page("")},
		{"that page, searched", page("?q=" + schemeID(schemes-1))},
		{"that page, by backlog", page("?list=backlog")},
		{"that page, the busiest first", page("?list=busiest")},
	} {
		times, err := timeInTurn(some, request.send, api(one, "/api/WebhookLog"))
		if err != nil {
			return fmt.Errorf("%s: %w", request.name, err)
		}
		ratio := times[0].Seconds() / times[1].Seconds()
		b.report.add(fmt.Sprintf("With %d schemes and %d logs, against a page of logs: %s", schemes, logs, request.name),
			fmt.Sprintf("%.1f times (%s against %s)", ratio, ms(times[0]), ms(times[1])), fmt.Sprintf("at most %d times", maxPlatformRatio), ratio <= maxPlatformRatio)
	}
	return nil
}

// fillPlatform returns once the views hold every log, and their usage and backlogs are right.
func (b *bench) fillPlatform(ctx context.Context, s *server, schemes int) (logs int, err error) {
	p, err := s.populate(ctx, schemes, 2, func(i int) webhook {
		if i%pausedEvery == 0 {
			return webhook{URL: b.receiver.url + "/ok", Status: "paused"}
		}
		return webhook{URL: b.receiver.url + "/ok"}
	})
	if err != nil {
		return 0, err
	}
	if err := p.publish(ctx, schemes, platformEvents); err != nil {
		return 0, err
	}
	paused := (len(p.ids) + pausedEvery - 1) / pausedEvery
	if err := s.awaitListed(ctx, "WebhookLog", "status==delivered", (len(p.ids)-paused)*platformEvents); err != nil {
		return 0, err
	}
	return len(p.ids) * platformEvents, s.awaitListed(ctx, "Backlog", fmt.Sprint("waiting==", platformEvents), paused)
}

// timeInTurn returns the median of 51 runs of each request, whose answers must hold a text. They alternate, so that all meet the same machine.
func timeInTurn(text string, requests ...func() ([]byte, error)) (medians []time.Duration, _ error) {
	samples := make([][]time.Duration, len(requests))
	for range 51 {
		for i, send := range requests {
			start := time.Now()
			answer, err := send()
			samples[i] = append(samples[i], time.Since(start))
			if err != nil {
				return nil, err
			}
			if !bytes.Contains(answer, []byte(text)) {
				return nil, fmt.Errorf("an answer lacks %q: %.200s", text, answer)
			}
		}
	}
	for _, each := range samples {
		medians = append(medians, percentile(each, .5))
	}
	return medians, nil
}

// signIn returns a client that holds the admin's session of the console.
func signIn(ctx context.Context, s *server) (*http.Client, error) {
	jar, _ := cookiejar.New(nil) // It never fails.
	session := &http.Client{Transport: httpClient.Transport, Jar: jar}
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, s.URL+"/console/signin",
		strings.NewReader(url.Values{"token": {secret}, "next": {"/console/schemes"}}.Encode()))
	if err != nil {
		return nil, err
	}
	request.Header.Set("Content-Type", "application/x-www-form-urlencoded")
	_, err = readPage(session, request)
	return session, err
}

func browse(ctx context.Context, session *http.Client, address string) ([]byte, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, address, nil)
	if err != nil {
		return nil, err
	}
	return readPage(session, request)
}

func readPage(session *http.Client, request *http.Request) ([]byte, error) {
	response, err := session.Do(request)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	page, err := io.ReadAll(response.Body)
	if err == nil && (response.StatusCode != http.StatusOK || bytes.Contains(page, []byte(`role="alert"`))) {
		err = fmt.Errorf("%s shows an error, with %s", request.URL, response.Status)
	}
	return page, err
}
