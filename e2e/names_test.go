package e2e_test

import (
	"bufio"
	"encoding/json"
	"io"
	"net"
	"net/http"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/hookline/hookline/e2e/harness"
	"github.com/hookline/hookline/events"
)

// rawReceiver answers 204, and passes on each request's line and headers as they were written.
func rawReceiver(t *testing.T) (address string, heads <-chan string) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	t.Cleanup(func() { _ = listener.Close() })
	got := make(chan string, 16)
	go func() {
		for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
			var written strings.Builder
			if request, err := http.ReadRequest(bufio.NewReader(io.TeeReader(conn, &written))); err == nil {
				_, _ = io.Copy(io.Discard, request.Body)
				got <- written.String()
				_, _ = io.WriteString(conn, "HTTP/1.1 204 No Content\r\nConnection: close\r\n\r\n")
			}
			_ = conn.Close()
		}
	}()
	return "http://" + listener.Addr().String(), got
}

func TestWhatPeopleBring(t *testing.T) {
	t.Parallel()
	s := harness.Start(t)
	cases(t, s, map[string]func(*testing.T, *harness.Client){
		"a password that would be read as the host is refused": func(t *testing.T, c *harness.Client) {
			r, hook := receive(t, c, harness.Statuses(200), nil)
			for _, password := range []string{"2026#CANARY", "2026?CANARY", "2026/CANARY", "CANARY#2026", "p@ss/CANARY"} {
				target := "https://ann:" + password + "@shop.example/h"
				for _, answer := range []harness.Answer{
					c.Must(400, "POST", "/api/Webhook", object{"url": target}, nil),
					c.Must(400, "PATCH", hook.Path(), object{"url": target}, nil),
					c.Must(400, "POST", "/api/Webhook/Subscribe", object{"url": target, "topic": "a"}, nil),
				} {
					require.Contains(t, string(answer.Body), "percent-encode the password")
					require.NotContains(t, string(answer.Body), "CANARY")
				}
			}
			c.Change(hook, object{"url": strings.Replace(r.URL, "//", "//ann:2026%23Winter@", 1) + "/@ann?to=ann@shop.example"})
			c.Publish("a", "1")
			got := r.Await(1)[0]
			_, password, _ := (&http.Request{Header: got.Header}).BasicAuth()
			require.Equal(t, []string{"2026#Winter", "/@ann?to=ann@shop.example"}, []string{password, got.Target})
		},
		"a pasted key verifies, also in its grace": func(t *testing.T, c *harness.Client) {
			for _, pasted := range []string{strings.TrimRight(harness.Secret, "="), strings.TrimPrefix(harness.Secret, "whsec_")} {
				r, hook := receive(t, c, harness.Statuses(200), object{"secret": pasted})
				c.Publish("a", "1")
				require.NoError(t, r.Await(1)[0].Verify(harness.Secret))
				c.Must(200, "POST", hook.Path()+"/RotateSecret", object{"grace": "1h"}, nil)
				c.Publish("a", "2")
				require.NoError(t, r.Await(2)[1].Verify(harness.Secret))
			}
		},
		"other systems' types and patterns": func(t *testing.T, c *harness.Client) {
			r, hook := receive(t, c, harness.Statuses(200), object{"eventTypes": []string{"orders/create", "*.created"}, "ordered": true})
			c.Must(201, "POST", "/api/Webhook/Subscribe", object{"url": r.URL, "topic": "refund.*.completed"}, nil)
			c.Publish("order.line.created", "0")
			c.Publish("orders/create", "1")
			_, js := s.Publisher()
			_, err := js.Publish(t.Context(), events.PublishSubject(c.Scheme, "jira:issue.created"), []byte("2"))
			require.NoError(t, err)
			require.Equal(t, []int{1, 2}, numbers(t, r.Await(2)))
			require.Equal(t, "orders/create", r.Requests()[0].Header.Get("Hookline-Event-Type"))
			require.Len(t, c.AwaitLogs(2, "eventType==orders/create|jira:issue.created"), 2)
			var found []harness.Webhook
			c.Must(200, "GET", "/api/Webhook?filters="+url.QueryEscape("eventTypes@= *.created"), nil, &found)
			require.Len(t, found, 1)
			require.Equal(t, hook.ID, found[0].ID)
		},
		"a strict receiver gets what it wants, from the server and the probe": func(t *testing.T, c *harness.Client) {
			address, heads := rawReceiver(t)
			const media = "application/cloudevents+json"
			target := address + "/a[1]?q={a|b}&off=5%"
			hook := c.AddWebhook(target, object{"headers": object{"content-type": media, "appKey": "k"}})
			c.Must(400, "PATCH", hook.Path(), object{"headers": object{"appKey": "1", "Appkey": "2"}}, nil)
			c.AwaitLog(c.Publish("a", "1"), events.Delivered, 1)
			output, _ := harness.Run(t, "contract", "probe", target, "--secret", harness.Secret, "-H", "content-type: "+media, "-H", "appKey: k")
			require.Len(t, heads, 5, output)
			for range 5 {
				head := <-heads
				for _, line := range []string{"POST /a%5B1%5D?q=%7Ba%7Cb%7D&off=5%25 HTTP/1.1", "Accept: */*", "content-type: " + media, "appKey: k"} {
					require.Contains(t, strings.Split(head, "\r\n"), line)
				}
				require.NotContains(t, head, "application/json")
			}
			require.Contains(t, string(c.Must(200, "GET", hook.Path()+"/Contract", nil, nil).Body), `"contentType": "`+media+`"`)
		},
		"the manual's ed25519 verifier works": func(t *testing.T, c *harness.Client) {
			node := harness.Program(t, "node")
			page, err := os.ReadFile("../docs/signatures.md")
			require.NoError(t, err)
			script := filepath.Join(t.TempDir(), "verify.mjs")
			require.NoError(t, os.WriteFile(script, append(regexp.MustCompile("// verify.mjs(?s:.*?)\n}\n").Find(page), `
				const [key, otherKey, sent, body] = process.argv.slice(2), headers = JSON.parse(sent);
				const check = (key, headers, body) => console.log(isGenuine(key, headers, Buffer.from(body)));
				check(key, headers, body); check(otherKey, headers, body); check(key, headers, body + " "); check(key, {}, body);
				Date.now = () => (Number(headers["webhook-timestamp"]) + 301) * 1000;
				check(key, headers, body);`...), 0o600))

			r := harness.NewReceiver(t, harness.Statuses(200))
			r.Expect("")
			hook := c.AddWebhook(r.URL, object{"signature": "ed25519"})
			other := c.AddWebhook(r.URL, object{"signature": "ed25519", "secret": "another", "eventTypes": []string{"none"}})
			c.Must(200, "POST", hook.Path()+"/RotateSecret", object{"grace": "1h"}, nil)
			c.Publish("a", `"é"`)
			got, headers := r.Await(1)[0], map[string]string{}
			for name, values := range got.Header {
				headers[strings.ToLower(name)] = values[0]
			}
			sent, err := json.Marshal(headers)
			require.NoError(t, err)
			verdicts, err := exec.CommandContext(t.Context(), node, script, hook.PublicKey, other.PublicKey, string(sent), got.Body).CombinedOutput()
			require.NoError(t, err, "%s", verdicts)
			require.Equal(t, "true\nfalse\nfalse\nfalse\nfalse\n", string(verdicts))
		},
	})
}
