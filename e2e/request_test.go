package e2e_test

import (
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/hookline/hookline/e2e/harness"
	"github.com/hookline/hookline/events"
	"github.com/hookline/hookline/internal/views/viewstest"
	"github.com/hookline/hookline/policy"
)

func TestAPayloadStaysTheSameBytes(t *testing.T) {
	t.Parallel()
	s := harness.Start(t)
	r, _ := receive(t, s.Client, harness.Statuses(200), nil)
	payloads := []string{
		`{"z":1,"a":{"y":2,"b":3},"id":9007199254740993,"p":1.10,"s":"<b>&é😀\u0000"}`,
		"{\r\n\t\"a\": 1,  \"a\": \"\\ud800\u2028\"\n}", "null", "1E400",
	}
	var logs []events.Log
	for _, payload := range payloads {
		logs = append(logs, s.AwaitLog(s.Publish("a", payload), events.Delivered, 1))
	}
	s.Restart()
	for i, payload := range payloads {
		s.Retry(logs[i].ID)
		require.Equal(t, payload, s.AwaitLog(logs[i].EventID, events.Delivered, 2).Data)
		require.Equal(t, payload, r.Requests()[i].Body)
		require.Equal(t, payload, r.Requests()[len(payloads)+i].Body)
	}
}

func TestPostgreSQLKeepsAnyBytesOfAPayloadOrAnAnswer(t *testing.T) {
	t.Parallel()
	s := harness.Start(t, harness.Flag("database-url", viewstest.PostgresURL(t)))
	receive(t, s.Client, harness.Raw("HTTP/1.1 200 O\x00K\r\n\r\n\x00\xff\xfe"), nil)
	const payload = `{"z":1,"p":1.10,"s":"<b>&é😀\u0000\ud800"}`
	log := s.AwaitLog(s.Publish("a", payload), events.Delivered, 1)
	require.Equal(t, []string{payload, "O\x00K", "\x00\uFFFD"}, []string{log.Data, log.WebhookAttempts[0].ReasonPhrase, log.WebhookAttempts[0].Response})
}

func TestWhatAReceiverGets(t *testing.T) {
	t.Parallel()
	cases(t, harness.Start(t), map[string]func(*testing.T, *harness.Client){
		"a retry is signed anew": func(t *testing.T, c *harness.Client) {
			r, _ := receive(t, c, harness.Statuses(500, 200), object{"policy": waits("1100ms")})
			c.Publish("a", "1")
			got := r.Await(2)
			require.Equal(t, got[0].ID(), got[1].ID())
			require.Greater(t, got[1].Header.Get("Webhook-Timestamp"), got[0].Header.Get("Webhook-Timestamp"))
		},
		"the target is untouched": func(t *testing.T, c *harness.Client) {
			r := harness.NewReceiver(t, harness.Statuses(200))
			targets := []string{"/a%2Fb?z=1&sig=x%2By%3D&z=2&flag", "//a/../b/./%7e;x=1", "/h?"}
			for _, target := range targets {
				c.AddWebhook(r.URL+target, nil)
			}
			c.Publish("a", "1")
			var got []string
			for _, request := range r.Await(len(targets)) {
				got = append(got, request.Target)
			}
			require.ElementsMatch(t, targets, got)
		},
		"what a request line cannot hold is percent-encoded": func(t *testing.T, c *harness.Client) {
			r := harness.NewReceiver(t, harness.Statuses(200))
			c.AddWebhook(r.URL+"/caf\u00e9%2F?shop=caf\u00e9#top", nil)
			c.Publish("a", "1")
			require.Equal(t, "/caf%C3%A9%2F?shop=caf%C3%A9", r.Await(1)[0].Target)
		},
		"a pasted secret verifies": func(t *testing.T, c *harness.Client) {
			r, _ := receive(t, c, harness.Statuses(200), object{"secret": " " + harness.Secret + " \r\n"})
			c.Publish("a", "1")
			require.NoError(t, r.Await(1)[0].Verify(harness.Secret))
		},
		"credentials in the URL are sent and never shown": func(t *testing.T, c *harness.Client) {
			r := harness.NewReceiver(t, harness.Statuses(200))
			hook := c.AddWebhook(strings.Replace(r.URL, "//", "//user:p%40ss@", 1)+"/h", nil)
			c.AwaitLog(c.Publish("a", "1"), events.Delivered, 1)
			user, password, _ := (&http.Request{Header: r.Requests()[0].Header}).BasicAuth()
			require.Equal(t, "user:p@ss", user+":"+password)
			for _, path := range []string{hook.Path(), "/api/Webhook", "/api/WebhookLog"} {
				shown := string(c.Must(200, "GET", path, nil, nil).Body)
				require.Contains(t, shown, "user:xxxxx@")
				require.NotRegexp(t, "p(%40|@)ss", shown)
			}
		},
		"bad headers are refused": func(t *testing.T, c *harness.Client) {
			r, hook := receive(t, c, harness.Statuses(200), object{"headers": object{"x-team": "blue"}})
			for name, value := range map[string]string{"X-A": "a\r\nX-B: b", "Bad Name": "a", "WEBHOOK-ID": "a", "Host": "a", "content-length": "1", "Transfer-Encoding": "chunked"} {
				c.Must(400, "POST", "/api/Webhook", object{"url": r.URL, "headers": object{name: value}}, nil)
				c.Must(400, "PATCH", hook.Path(), object{"headers": object{name: value}}, nil)
			}
			c.Publish("a", "1")
			require.Equal(t, "blue", r.Await(1)[0].Header.Get("X-Team"))
		},
		"retries of one event do not collide": func(t *testing.T, c *harness.Client) {
			want := map[*harness.Receiver]int{}
			for _, statuses := range [][]int{{500, 200}, {500, 200}, {200}} {
				r, _ := receive(t, c, harness.Statuses(statuses...), object{"policy": waits("100ms", "100ms")})
				want[r] = len(statuses)
			}
			id := c.Publish("a", "1")
			c.AwaitLogs(3, "status==delivered")
			for r, count := range want {
				requireNoMore(t, r, count, time.Now())
				require.Equal(t, id, r.Requests()[0].Header.Get("Hookline-Event-Id"))
			}
		},
		"both secrets sign during the grace period": func(t *testing.T, c *harness.Client) {
			r, hook := receive(t, c, harness.Statuses(200), nil)
			var second, third struct{ Secret string }
			c.Must(200, "POST", hook.Path()+"/RotateSecret", object{"grace": "1h"}, &second)
			c.Publish("a", "1")
			require.NoError(t, r.Await(1)[0].Verify(second.Secret))

			c.Must(200, "POST", hook.Path()+"/RotateSecret", object{"grace": "200ms"}, &third)
			r.Expect(third.Secret)
			time.Sleep(200 * time.Millisecond)
			c.Publish("a", "2")
			require.Error(t, r.Await(2)[1].Verify(second.Secret))
		},
	})
}

func TestWhatAReceiverAnswers(t *testing.T) {
	t.Parallel()
	elsewhere := harness.NewReceiver(t, harness.Statuses(200))
	t.Cleanup(func() { require.Empty(t, elsewhere.Requests(), "a redirect was followed") })
	raw := func(status, header, body string) harness.Script {
		return harness.Raw("HTTP/1.1 " + status + "\r\n" + header + "Content-Length: " + strconv.Itoa(len(body)) + "\r\n\r\n" + body)
	}
	all := map[string]func(*testing.T, *harness.Client){}
	for name, want := range map[string]struct {
		script           harness.Script
		code             int
		failure          policy.FailureReason
		phrase, response string
	}{
		"302":                 {raw("302 Found", "Location: "+elsewhere.URL+"\r\n", ""), 302, "status", "Found", ""},
		"307":                 {raw("307 Again", "Location: "+elsewhere.URL+"\r\n", ""), 307, "status", "Again", ""},
		"304":                 {harness.Statuses(304), 304, "status", "Not Modified", ""},
		"a broken Location":   {raw("301 Moved", "Location: ://%zz\r\n", ""), 301, "status", "Moved", ""},
		"201":                 {harness.Statuses(201), 201, "", "Created", ""},
		"202":                 {harness.Statuses(202), 202, "", "Accepted", ""},
		"204":                 {harness.Statuses(204), 204, "", "No Content", ""},
		"299":                 {raw("299 Fine By Me", "", "ok"), 299, "", "Fine By Me", "ok"},
		"100 before 200":      {harness.Raw("HTTP/1.1 100 Continue\r\n\r\nHTTP/1.1 200 OK\r\n\r\n"), 200, "", "OK", ""},
		"103 before 200":      {harness.Raw("HTTP/1.1 103 Early Hints\r\nLink: </a>\r\n\r\nHTTP/1.1 200 OK\r\n\r\n"), 200, "", "OK", ""},
		"HTTP/1.0, bare LF":   {harness.Raw("HTTP/1.0 200 OK\nServer: old\n\nthanks"), 200, "", "OK", "thanks"},
		"no phrase":           {harness.Raw("HTTP/1.1 200 \r\n\r\n"), 200, "", "", ""},
		"a 204 with a body":   {raw("204 No Content", "", "ok"), 204, "", "No Content", ""},
		"broken chunks":       {harness.Raw("HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\nok"), 200, "", "OK", ""},
		"Latin-1":             {raw("500 Erreur", "", "d\xe9j\xe0"), 500, "status", "Erreur", "d\uFFFDj\uFFFD"},
		"a code past 599":     {raw("999 Denied", "", ""), 999, "status", "Denied", ""},
		"binary":              {raw("200 O\xffK", "", "\x00\xff\xfe"), 200, "", "OÿK", "\x00\uFFFD"},
		"broken gzip":         {raw("200 OK", "Content-Encoding: gzip\r\n", "no"), 200, "", "OK", "no"},
		"a cut character":     {raw("200 OK", "", strings.Repeat("a", 4095)+"é"), 200, "", "OK", strings.Repeat("a", 4095)},
		"a body cut short":    {harness.Raw("HTTP/1.1 200 OK\r\nContent-Length: 9\r\n\r\nab"), 200, "", "OK", "ab"},
		"no answer":           {harness.Raw(""), 0, "connection", "closed the connection", ""},
		"not HTTP":            {harness.Raw("220 mail ready\r\n"), 0, "connection", "malformed", ""},
		"headers without end": {harness.Raw("HTTP/1.1 200 OK\r\nX: " + strings.Repeat("a", 1<<20)), 200, "", "OK", ""},
		"chunked twice":       {harness.Raw("HTTP/1.1 200 OK\r\n" + strings.Repeat("Transfer-Encoding: chunked\r\n", 2) + "\r\n0\r\n\r\n"), 200, "", "OK", ""},
	} {
		all[name] = func(t *testing.T, c *harness.Client) {
			r, _ := receive(t, c, want.script, object{"policy": waits()})
			c.Publish("a", "1")
			log := c.AwaitLogs(1, "inProgress==false")[0]
			require.Equal(t, []int{want.code}, codes(log))
			require.Len(t, r.Requests(), 1)
			attempt := log.WebhookAttempts[0]
			require.Contains(t, attempt.ReasonPhrase, want.phrase)
			require.Equal(t, want.response, attempt.Response)
			require.Equal(t, want.failure == "", log.Status == events.Delivered)
			if want.failure != "" {
				require.Equal(t, want.failure, *attempt.FailureReason)
			}
		}
	}
	all["a huge answer to a largest payload"] = func(t *testing.T, c *harness.Client) {
		r, _ := receive(t, c, raw("500 No", "", strings.Repeat("\x01", 5<<20)), object{"policy": waits("100ms", "100ms")})
		payload := `"` + strings.Repeat(`\"`, 1<<19-1) + `"`
		c.Publish("a", payload)
		log := c.AwaitLogs(1, "status==exhausted")[0]
		require.Equal(t, []int{500, 500, 500}, codes(log))
		require.Len(t, log.WebhookAttempts[2].Response, 4096)
		require.True(t, r.Requests()[2].Body == payload)
	}
	all["an answer that overtakes a largest payload"] = func(t *testing.T, c *harness.Client) {
		hasty := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
			harness.Raw("HTTP/1.1 413 Too Large\r\nConnection: close\r\nContent-Length: 0\r\n\r\n")(w, harness.Request{})
		}))
		defer hasty.Close()
		c.AddWebhook(hasty.URL, object{"policy": waits("100ms", "100ms")})
		log := c.AwaitLog(c.Publish("a", `"`+strings.Repeat("a", 1<<20-2)+`"`), events.Exhausted, 3)
		require.Equal(t, []int{413, 413, 413}, codes(log))
	}
	all["an endless body"] = func(t *testing.T, c *harness.Client) {
		receive(t, c, harness.OverTCP(func(conn net.Conn) {
			for _, err := io.WriteString(conn, "HTTP/1.1 200 OK\r\n\r\n"); err == nil; _, err = io.WriteString(conn, "a") {
				time.Sleep(time.Second)
			}
		}), object{"policy": object{"timeout": "3s", "connectTimeout": "3s"}})
		attempt := c.AwaitLog(c.Publish("a", "1"), events.Delivered, 1).WebhookAttempts[0]
		requireNotEarly(t, attempt.CreatedDate.Add(3*time.Second), ended(attempt))
	}
	all["TLS to a plain port"] = func(t *testing.T, c *harness.Client) {
		c.AddWebhook(strings.Replace(elsewhere.URL, "http", "https", 1), object{"policy": waits()})
		require.Equal(t, policy.FailureTLS, *c.AwaitLog(c.Publish("a", "1"), events.Exhausted, 1).WebhookAttempts[0].FailureReason)
	}
	cases(t, harness.Start(t), all)
}

func TestRetryAfter(t *testing.T) {
	t.Parallel()
	answer := func(t *testing.T, c *harness.Client, header func() string, schedule string) (*harness.Receiver, string) {
		r, _ := receive(t, c, func(w http.ResponseWriter, r harness.Request) {
			if r.Nth == 1 {
				w.Header().Set("Retry-After", header())
				w.WriteHeader(http.StatusTooManyRequests)
			}
		}, object{"policy": object{"preset": "standard", "schedule": []string{schedule}, "jitter": 0}})
		return r, c.Publish("a", "1")
	}
	all := map[string]func(*testing.T, *harness.Client){
		"9999999999": func(t *testing.T, c *harness.Client) {
			_, id := answer(t, c, func() string { return "9999999999" }, "100ms")
			require.Equal(t, []int{429}, codes(c.AwaitLog(id, events.Exhausted, 1)))
		},
		"a date 3 s on": func(t *testing.T, c *harness.Client) {
			due := time.Now().Add(4 * time.Second).Truncate(time.Second)
			r, _ := answer(t, c, func() string { return due.UTC().Format(http.TimeFormat) }, "100ms")
			requireNotEarly(t, due, r.Await(2)[1].At)
		},
	}
	for header, wait := range map[string]time.Duration{"3": 3 * time.Second, "2.0": 2 * time.Second, "0": time.Second, "-5": time.Second, "soon": time.Second, "Mon, 01 Jan 2001 00:00:00 GMT": time.Second} {
		all[header] = func(t *testing.T, c *harness.Client) {
			r, _ := answer(t, c, func() string { return header }, "1s")
			got := r.Await(2)
			requireNotEarly(t, got[0].At.Add(wait), got[1].At)
		}
	}
	cases(t, harness.Start(t), all)
}
