package console_test

import (
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"testing"

	"github.com/chromedp/chromedp"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/hookline/hookline/e2e/harness"
	"github.com/hookline/hookline/events"
)

func (p product) useTheCatalogue(t *testing.T, b *tab, c *harness.Client) {
	for _, name := range []string{"invoice.paid", "invoice.sent", "parcel.lost"} {
		c.Must(http.StatusCreated, "POST", "/api/EventType", object{
			"name": name, "description": "About " + name, "schema": object{"required": []string{"total"}}, "examples": []object{{"total": 1}, {"total": 2}},
		}, nil)
	}
	missed := c.Publish("parcel.lost", `{"total":3}`)
	receiver := harness.NewReceiver(t, harness.Statuses(200))
	f := p.frame(b, newLink(c, nil).URL)
	f.follow("Event types")
	f.follow("invoice.paid")
	f.see(`"required"`, `"total": 2`)
	f.follow("Add a webhook for it")
	ticked := func() []string {
		return eval[[]string](f, `[...document.querySelectorAll("#picker :checked")].map(box => box.value)`)
	}
	require.Equal(t, []string{"invoice.paid"}, ticked())
	f.fill("eventTypes", "invoice.*")
	require.Equal(t, []string{"invoice.paid", "invoice.sent"}, ticked())
	f.click("About parcel.lost")
	require.Equal(t, "invoice.*, parcel.lost", f.value("eventTypes"))
	f.fill("url", receiver.URL)
	f.follow("Add the webhook")
	receiver.Expect(eval[string](f, `document.getElementById("secret").innerText`))

	f.follow("Event types")
	f.follow("invoice.sent")
	f.leave(func() { eval[bool](f, `!document.querySelectorAll(".sender button")[1].click()`) })
	f.see("Last attempt: 200 OK")
	require.JSONEq(t, `{"total": 2}`, receiver.Await(1)[0].Body)

	f.follow(receiver.URL)
	f.follow("Replay")
	f.follow("Send what it missed")
	require.Equal(t, missed, receiver.Await(2)[1].EventID())
}

// operatorsWord is none of Hookline's header names, which receivers do see, and no class or address.
var operatorsWord = regexp.MustCompile(`(?i).{0,40}(\bschemes?\b|\btokens?\b|\bscope|\boperator|\badmin|\bpreset|loyale|\bnats\b|--\w|server's|hookline([^-.]|\.\s|$)).{0,40}`)

// customersOwn are the form's words for the customer's own broker, OAuth2 server and certificate.
var customersOwn = regexp.MustCompile(`nats://host|Token URL|an access token|/oauth/token|Scopes With spaces|-----BEGIN CERTIFICATE-----`)

func (product) readNoOperatorsWord(t *testing.T, b *tab, c *harness.Client) {
	check := func() {
		t.Helper()
		text := eval[string](b, `[document.title, document.body.textContent, ...[...document.querySelectorAll("*")].flatMap(e => [e.title, e.placeholder, e.ariaLabel])].join("\n")`)
		assert.Empty(t, operatorsWord.FindAllString(customersOwn.ReplaceAllString(text, ""), -1), b.address())
		assert.NotContains(t, text, c.Scheme, b.address())
		assert.NotContains(t, eval[string](b, "document.documentElement.outerHTML"), "loyale", b.address())
		assert.LessOrEqual(t, eval[int](b, "document.documentElement.scrollWidth"), 360, b.address())
		assert.Empty(t, eval[[]string](b, `[...document.querySelectorAll(".card")].filter(e => e.scrollWidth > e.clientWidth).map(e => e.innerText.slice(0, 40))`), "cut off at %s", b.address())
	}
	b.do(chromedp.EmulateViewport(360, 740))
	nameAcmeLtd(c)
	reader, made := newLink(c, object{"scopes": []string{"read"}}), newLink(c, nil)
	b.open(reader)
	b.see("read-only")
	check()
	b.visit(reader.base(c) + "/webhooks/new")
	check()

	unmatched := c.Publish("order.early", `{}`)
	guarded, err := new(net.ListenConfig).Listen(t.Context(), "tcp", "127.0.0.2:0") // The server allows 127.0.0.1 alone.
	require.NoError(t, err)
	defer guarded.Close()
	hook := c.AddWebhook("http://"+guarded.Addr().String(), once())
	log := c.AwaitLog(c.Publish("order.paid", `{}`), events.Exhausted, 1)
	letters := c.AddWebhook(idle(t), object{"policy": "sns", "eventTypes": []string{"none"}})
	webhook := "/webhooks/" + hook.ID.String()
	b.open(made)
	for _, page := range []string{
		"/logs?q=nothing", "/logs/" + log.ID.String(), "/events", "/published?q=nothing", "/event?id=" + unmatched, "/event?id=nothing", "/event-types",
		"/usage", "/limits", webhook, webhook + "/edit", webhook + "/secret", webhook + "/recover", webhook + "/replay", "/webhooks/" + letters.ID.String(), "/webhooks/new",
	} {
		b.visit(made.base(c) + page)
		check()
	}
	b.fill("url", idle(t))
	b.fill("headers", "Webhook-Id: 1")
	b.follow("Add the webhook")
	b.see(`Headers, at "Webhook-Id"`)
	check()
	c.Must(http.StatusOK, "PATCH", "/api/Scheme/"+c.Scheme, object{"status": "suspended", "limits": object{"webhooks": 2}}, nil)
	b.fill("headers", "")
	b.follow("Add the webhook")
	b.see("limit of 2 webhooks")
	check()
	b.visit(made.base(c) + webhook)
	b.follow("Send a test")
	b.see("suspended")
	check()
}

func hideThePolicy(t *testing.T, b *tab, c *harness.Client) {
	hook := c.AddWebhook(harness.NewReceiver(t, harness.Statuses(200)).URL, object{"policy": object{"preset": "sns", "timeout": "7s"}})
	log := c.AwaitLog(c.Publish("order.paid", `{}`), events.Delivered, 1)
	made := newLink(c, nil)
	b.open(made)
	webhook := "/webhooks/" + hook.ID.String()
	for _, page := range []string{"/logs/" + log.ID.String(), webhook, webhook + "/contract", "/webhooks/new", webhook + "/edit"} {
		b.visit(made.base(c) + page)
		require.NotRegexp(t, `(?i)policy|contract`, eval[string](b, "document.body.textContent"), page)
	}
	b.fill("description", "changed")
	b.follow("Save")
	b.see("Saved.")
	require.Equal(t, hook.PolicyRevision, c.Reread(hook).PolicyRevision)
}

// followTheGuide runs its commands as they are printed.
func followTheGuide(t *testing.T, server *harness.Server) {
	guide, err := os.ReadFile("../../docs/guides/portal.md")
	require.NoError(t, err)
	script := "set -e\n"
	for _, block := range regexp.MustCompile("(?s)```sh\n(.*?)```").FindAllSubmatch(guide, -1) {
		script += string(block[1])
	}
	dir := t.TempDir()
	require.NoError(t, os.Symlink(harness.Binary(t), filepath.Join(dir, "hookline")))
	harness.Program(t, "curl")
	shell := exec.CommandContext(t.Context(), harness.Program(t, "bash"), "-c", script)
	shell.Dir, shell.Env = dir, []string{"PATH=" + dir + ":" + os.Getenv("PATH"), "HOOKLINE_URL=" + server.URL(), "HOOKLINE_TOKEN=" + harness.AdminToken}
	output, err := shell.CombinedOutput()
	require.NoError(t, err, "%s", output)
	require.Len(t, regexp.MustCompile(`https://hooks\.example\.com/console/p/\w+/#token=`).FindAll(output, -1), 2, "%s", output)
}

// startWithNothing reads the pages that are empty at first, and a contract as it is downloaded.
func (product) startWithNothing(t *testing.T, b *tab, c *harness.Client) {
	nameAcmeLtd(c)
	reader := newLink(c, object{"scopes": []string{"read"}})
	b.open(reader)
	for _, page := range []string{"/", "/logs", "/published", "/events", "/webhooks"} {
		b.visit(reader.base(c) + page)
		assert.Empty(t, operatorsWord.FindAllString(b.text(), -1), page)
		assert.NotRegexp(t, `REST|send it a test`, b.text(), page)
	}

	hook := c.AddWebhook(idle(t), object{"policy": object{"onExhausted": "deadLetter"}})
	for _, format := range []string{"markdown", "openapi"} {
		contract := b.download(reader.base(c) + "/webhooks/" + hook.ID.String() + "/contract?format=" + format)
		assert.Contains(t, contract, hook.PolicyRevision)
		assert.Empty(t, regexp.MustCompile(`loyale|based on|NATS`).FindAllString(contract, -1), format)
	}

	b.do(chromedp.Navigate(newLink(c, object{"scopes": []string{"manage"}}).URL))
	b.see("Your access does not allow this")
	assert.Zero(t, b.count(`a[href^="/console/"]`), "each would be refused too")
}

func openTheDemo(t *testing.T, b *tab) {
	demo := harness.Spawn(t, []string{"TMPDIR=" + t.TempDir()}, harness.Binary(t), "demo", "--listen", "127.0.0.1:0", "--nats-listen", "127.0.0.1:0", "--interval", "0")
	b.visit(demo.AwaitOutput(`(http://localhost:\S+)\n`)[1])
	b.see("This page stands for your product")
	f := b.frame()
	f.see("Example Commerce", "Acme Tea Shop")
	f.follow("Event types")
	f.follow("order.created")
	f.follow("Send this example")
	f.see("Last attempt")
}
