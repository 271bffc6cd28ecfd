package httpsender_test

import (
	"bufio"
	"net"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/hookline/hookline/events"
	"github.com/hookline/hookline/internal/broker/brokertest"
	"github.com/hookline/hookline/internal/delivery"
	"github.com/hookline/hookline/internal/destination"
	"github.com/hookline/hookline/internal/destination/httpsender"
	"github.com/hookline/hookline/internal/registry"
	"github.com/hookline/hookline/internal/registry/registrytest"
	"github.com/hookline/hookline/signature"
)

func message(t *testing.T, r *registry.Registry, d registry.Draft) destination.Message {
	hook := registrytest.Webhook(t, r, d)
	return destination.Message{Delivery: &delivery.Delivery{Request: &events.Request{Payload: payload}}, Webhook: hook, Policy: &hook.Policy}
}

func TestEachHeaderIsSentOnce(t *testing.T) {
	heads := make(chan string, 1)
	address := "http://" + listen(t, func(conn net.Conn) {
		var head strings.Builder
		for lines := bufio.NewScanner(conn); lines.Scan() && lines.Text() != ""; {
			head.WriteString(lines.Text() + "\n")
		}
		heads <- head.String()
		say(conn, "HTTP/1.1 204 No Content\r\nConnection: close\r\n\r\n")
		silent(conn)
	})
	custom, err := signature.Custom(signature.HMAC{Header: "appSignature", Algorithm: "sha256", Encoding: "hex", Content: "{body}", Format: "v={signature}"})
	require.NoError(t, err)
	r, s := registrytest.New(t, brokertest.New(t)), newSender(t, httpsender.Config{UserAgent: "Hookline/1"})
	for _, c := range []struct {
		draft registry.Draft
		want  []string
	}{
		{registry.Draft{}, []string{"Accept: */*", "Content-Type: application/json", "User-Agent: Hookline/1"}},
		{registry.Draft{Headers: map[string]string{"Accept": "text/plain", "User-Agent": "Shop"}}, []string{"Accept: text/plain", "User-Agent: Shop"}},
		{registry.Draft{Signature: custom}, []string{"appSignature: v="}},
		{registry.Draft{Signature: signature.Svix}, []string{"svix-id: ", "svix-timestamp: ", "svix-signature: v1,"}},
	} {
		c.draft.URL = address
		require.Equal(t, 204, s.Deliver(t.Context(), message(t, r, c.draft)).StatusCode)
		head := <-heads
		for _, line := range c.want {
			require.Contains(t, head, "\n"+line)
			name, _, _ := strings.Cut(strings.ToLower(line), " ")
			require.Equal(t, 1, strings.Count(strings.ToLower(head), "\n"+name), head)
		}
	}
}

func TestWhatAnAnswerExplainsHoldsNoSecret(t *testing.T) {
	const key = "CANARY+key/="
	r, s := registrytest.New(t, brokertest.New(t)), newSender(t, httpsender.Config{})
	deliver := func(answer string) destination.Outcome {
		address, _ := canned(t, "HTTP/1.1 "+answer)
		return s.Deliver(t.Context(), message(t, r, registry.Draft{URL: address + "/h?token=CANARY", Headers: map[string]string{"X-Key": key}}))
	}
	for location, want := range map[string]string{
		"https://shop.example/a%20b?x=%2F":     "https://shop.example/a%20b?x=%2F",
		"https://shop.example/h?token=CANARY":  "https://shop.example/h?xxxxx",
		"/in?key=" + key:                       "/in?key=xxxxx",
		"/in?key=CANARY%2Bkey%2F%3D":           "/in?key=xxxxx",
		"/in?next=%2Fh%3Ftoken%3DCANARY&x=5%":  "/in?next=/h?xxxxx&x=5%",
		"https://ann:short@shop.example/h?a@b": "https://ann:xxxxx@shop.example/h?a@b",
	} {
		require.Equal(t, want, deliver("308 Moved\r\nLocation: "+location+"\r\n\r\n").Location)
	}
	require.Equal(t, "not xxxxx", deliver("401 No\r\nContent-Encoding: gzip\r\n\r\n"+compress(t, "gzip", "not "+key)).Response)
}

func TestASecretIsMaskedHoweverItIsSpelled(t *testing.T) {
	r, s := registrytest.New(t, brokertest.New(t)), newSender(t, httpsender.Config{})
	for _, echo := range []string{"token=12|abcdefghijk", "token=12%7Cabcdefghijk", "my+secret+value", "my secret value"} {
		address, _ := canned(t, "HTTP/1.1 302 Found\r\nLocation: /in?"+echo+"&b=c+d\r\n\r\nnot "+echo)
		outcome := s.Deliver(t.Context(), message(t, r, registry.Draft{
			URL: address + "/?token=12|abcdefghijk", Headers: map[string]string{"X-Key": "my secret value"},
		}))
		assert.Equal(t, "not xxxxx", outcome.Response)
		assert.Equal(t, "/in?xxxxx&b=c+d", outcome.Location)
	}
}
