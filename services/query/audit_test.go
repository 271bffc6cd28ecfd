package query

import (
	"bufio"
	"context"
	"errors"
	"io"
	"net"
	"net/http"
	"net/url"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/hookline/hookline/events"
	"github.com/hookline/hookline/internal/app"
	"github.com/hookline/hookline/internal/audit"
	"github.com/hookline/hookline/internal/views"
)

// open returns a streamed answer once it has begun.
func (c client) open(method, path string) (lines *bufio.Reader, leave func()) {
	ctx, cancel := context.WithTimeout(c.t.Context(), time.Minute)
	c.t.Cleanup(cancel)
	request, err := http.NewRequestWithContext(ctx, method, "http://"+c.address+path, nil)
	require.NoError(c.t, err)
	request.Header = c.header.Clone()
	response, err := c.http.Do(request) //nolint:bodyclose // Cancelling closes it.
	require.NoError(c.t, err)
	require.Equal(c.t, http.StatusOK, response.StatusCode)
	return bufio.NewReader(response.Body), cancel
}

func requireBrokenOff(t *testing.T, lines io.Reader, detail string) {
	t.Helper()
	rest, err := io.ReadAll(lines)
	require.ErrorIs(t, err, io.ErrUnexpectedEOF)
	require.Regexp(t, `(?m)^\{"type":"about:blank".*`+detail+`.*\n\z`, string(rest))
}

func TestASchemeReplaysItsOwnFactsAndTheAdminAll(t *testing.T) {
	c := start(t)
	hook, _ := c.webhook(`{"url": "https://shop.example/"}`)
	c.otherScheme().webhook(`{"url": "https://other.example/"}`)
	c.do(http.MethodPut, "/api/Setting/WebhookLogRetention", `{"value": "9d"}`).is(http.StatusOK)
	stored, err := c.facts(events.TypeWebhookCreated)[0].MarshalJSON()
	require.NoError(t, err)

	reader := c.token(events.ScopeRead)
	require.Equal(t, string(stored)+"\n", reader.get("/api/audit?WEBHOOKID="+strings.ToUpper(hook.ID.String())).is(http.StatusOK).body)
	require.NotRegexp(t, "other.example|setting.changed", reader.get("/api/Audit").body)
	require.Empty(t, reader.get("/api/Audit?until=0001-01-01").is(http.StatusOK).body)
	require.Empty(t, reader.get("/api/Audit?since=9999-01-01").is(http.StatusOK).body)
	require.Regexp(t, "(?s)other.example.*setting.changed", c.in("*").get("/api/Audit").body)
	c.in("*").token(events.ScopeRead).get("/api/Audit").refused(http.StatusForbidden, "admin")

	for query, cause := range map[string]string{
		"since=03/04/2026": "ambiguous", "since=2026-03-02&until=2026-03-01": "before since", "logId=7": "not a UUID",
		"logId=00000000-0000-0000-0000-000000000000": "logId", "follow=maybe": "follow",
	} {
		c.get("/api/Audit?"+query).refused(http.StatusBadRequest, cause)
	}
}

func TestTheRecordShowsWhoReadASecret(t *testing.T) {
	c := start(t)
	const subscription = `{"topic": "a", "url": "https://shop.example/", "email": "ops@shop.example"}`
	hook := read[app.CreatedWebhook](c.post("/api/Webhook/Subscribe", subscription).is(http.StatusCreated))
	secret := "/api/Webhook/" + hook.ID.String() + "/Secret"
	named := func(name string) createdToken {
		return read[createdToken](c.post("/api/Token", `{"name": "`+name+`", "scopes": ["manage"]}`))
	}
	ci := named("CI")
	made := read[createdToken](c.as(ci.Text).post("/api/Token", `{"name": "admin", "scopes": ["manage"]}`))
	impostor := named("CI (" + ci.ID.String() + "), made by me")

	c.token(events.ScopeRead).get(secret).is(http.StatusForbidden)
	require.Empty(t, c.facts(events.TypeSecretRead))
	c.get(secret).is(http.StatusOK)
	c.as(ci.Text).post("/api/Webhook/Subscribe", subscription).is(http.StatusOK)
	c.as(made.Text).get(secret).is(http.StatusOK)
	c.as(impostor.Text).get(secret).is(http.StatusOK)
	reads := c.facts(events.TypeSecretRead)
	require.Len(t, reads, 4)

	for query, want := range map[string][]events.Fact{
		"type=secret.read": reads, "type=+Hookline.Secret.*,secret.read,delivery.finished,": reads,
		"type=secret.read&webhookId=" + hook.ID.String(): reads,
		"type=secret.read&actor=Admin":                   reads[:1], "type=secret.read&actor=ci": reads[1:2],
		"type=secret.read&actor=" + strings.ToUpper(ci.ID.String()): reads[1:2],
		"actor=" + url.QueryEscape(reads[2].Actor):                  reads[2:3], "actor=" + impostor.ID.String(): reads[3:], "actor=nobody": nil,
	} {
		var lines strings.Builder
		for _, fact := range want {
			line, err := fact.MarshalJSON()
			require.NoError(t, err)
			lines.WriteString(string(line) + "\n")
		}
		require.Equal(t, lines.String(), c.get("/api/Audit?"+query).is(http.StatusOK).body, query)
	}
	c.get("/api/Audit?type=secrets.read").refused(http.StatusBadRequest, "not a type of fact")
	require.Empty(t, c.otherScheme().get("/api/Audit?type=secret.read").is(http.StatusOK).body)
	require.Equal(t, 4, strings.Count(c.in("*").get("/api/Audit?type=secret.read").body, "\n"))
	require.NotContains(t, c.get("/api/Audit").body, hook.Secret)
	require.NotContains(t, c.get("/api/Audit/Export?withoutPayloads=true").body, "ops@")
}

func TestFollowingEndsLoudly(t *testing.T) {
	c := start(t)
	token := read[createdToken](c.post("/api/Token", `{"name": "n", "scopes": ["read"]}`))
	revoked, _ := c.as(token.Text).open(http.MethodGet, "/api/Audit?follow=true")
	lines, _ := c.open(http.MethodGet, "/api/Audit?follow=true&since="+events.Now().Format(time.RFC3339Nano))
	c.delete("/api/Token/" + token.ID.String()).is(http.StatusNoContent)
	line, err := lines.ReadString('\n')
	require.NoError(t, err)
	require.Contains(t, line, "token.deleted")

	requireBrokenOff(t, revoked, "revoked")
	c.stop()
	requireBrokenOff(t, lines, "stopping")
}

func TestAStreamReachesAnHTTP10Client(t *testing.T) {
	c := start(t)
	conn, err := new(net.Dialer).DialContext(t.Context(), "tcp", c.address)
	require.NoError(t, err)
	defer conn.Close()
	_, err = io.WriteString(conn, "GET /api/Audit HTTP/1.0\r\nAuthorization: Bearer "+adminToken+"\r\nX-Scheme: default\r\n\r\n")
	require.NoError(t, err)
	whole, err := io.ReadAll(conn)
	require.NoError(t, err)
	head, body, _ := strings.Cut(string(whole), "\r\n\r\n")
	require.NotRegexp(t, "(?i)content-length|transfer-encoding", head)
	require.Equal(t, c.get("/api/Audit").body, body)
}

func TestAnExportVerifiesUnderThePublishedKey(t *testing.T) {
	c := start(t)
	c.webhook(`{"url": "https://shop.example/", "email": "ops@shop.example"}`)
	file := c.get("/api/Audit/Export?withoutPayloads=true").is(http.StatusOK).body
	require.NotContains(t, file, "ops@")
	var key audit.PublicKey
	require.NoError(t, key.UnmarshalText([]byte(read[auditKey](c.get("/api/Audit/Key")).PublicKey)))
	report, err := audit.Verify(t.Context(), &key, audit.File{Reader: strings.NewReader(file)})
	require.NoError(t, err)
	require.True(t, report.Passed())
	require.Equal(t, 2, report.Facts)

	link := report.Exports[0].Link()
	link.Record = "another"
	c.get("/api/Audit/Export?after="+link.Token()).refused(http.StatusConflict, "another record")
	c.get("/api/Audit/Export?after=march.jsonl").refused(http.StatusBadRequest, "after")
}

func TestAsOfShowsALogsPast(t *testing.T) {
	c := start(t)
	hook, _ := c.webhook(`{"url": "https://shop.example/"}`)
	requested := events.NewLog(events.DefaultScheme, hook.Request("e", "a", "{}"))
	finished := events.New(events.DefaultScheme, requested.Subject, &events.DeliveryFinished{Status: events.Skipped})
	finished.Time = requested.Time.Add(time.Second)
	require.NoError(t, c.service.cfg.Broker.Record(t.Context(), requested, finished))
	path := func(at time.Time) string {
		return "/api/WebhookLog/" + requested.Subject + "?asof=" + at.Format(time.RFC3339Nano)
	}
	c.get(path(requested.Time.Add(-time.Microsecond))).refused(http.StatusNotFound, "had not begun")
	require.Equal(t, events.Pending, read[events.Log](c.get(path(requested.Time))).Status)
	require.Equal(t, events.Skipped, read[events.Log](c.get(path(finished.Time))).Status)
	c.otherScheme().get(path(finished.Time)).refused(http.StatusNotFound)
}

func TestARebuildReportsProgressAndFailure(t *testing.T) {
	results, left := make(chan error, 1), make(chan struct{})
	c := start(t, func(cfg *Config) {
		cfg.Rebuild = func(ctx context.Context, progress func(done, total uint64)) error {
			select {
			case err := <-results:
				return err
			default:
				progress(1, 4)
			}
			select {
			case err := <-results:
				progress(4, 4)
				return err
			case <-ctx.Done():
				close(left)
				return ctx.Err()
			}
		}
	})
	results <- views.ErrRebuilding
	c.post("/api/Rebuild", "{}").refused(http.StatusConflict, "already")

	lines, _ := c.open(http.MethodPost, "/api/Rebuild")
	results <- nil
	all, err := io.ReadAll(lines)
	require.NoError(t, err)
	require.Regexp(t, `(?s)^{"done":1,"total":4,"finished":false}\n.*{"done":4,"total":4,"finished":true}\n$`, string(all))

	lines, _ = c.open(http.MethodPost, "/api/Rebuild")
	results <- errors.New("the disk is full")
	requireBrokenOff(t, lines, "old views stay")

	_, leave := c.open(http.MethodPost, "/api/Rebuild")
	leave()
	select {
	case <-left:
	case <-time.After(time.Minute):
		require.Fail(t, "the rebuild outlived its client")
	}
}
