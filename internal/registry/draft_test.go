package registry_test

import (
	"maps"
	"math"
	"strconv"
	"strings"
	"testing"

	"github.com/google/uuid"
	"github.com/stretchr/testify/require"

	"github.com/hookline/hookline/events"
	"github.com/hookline/hookline/internal/registry"
	"github.com/hookline/hookline/policy"
	"github.com/hookline/hookline/signature"
)

type headers = map[string]string

func TestABadWebhookIsRefusedByFieldAndQuotesNoSecret(t *testing.T) {
	r := newRig(t)
	existing := r.create(draft())
	r.news()
	github, err := signature.Parse("github")
	require.NoError(t, err)
	many := headers{}
	for i := range registry.MaxHeaders + 1 {
		many["X-"+strconv.Itoa(i)] = "1"
	}
	url := func(text string) func(*registry.Draft) { return func(d *registry.Draft) { d.URL = text } }
	header := func(h headers) func(*registry.Draft) { return func(d *registry.Draft) { d.Headers = h } }

	for want, edit := range map[string]func(*registry.Draft){
		"url: is required":                       url(" "),
		"url: must start with https://":          url("shop.example/?token=CANARY"),
		"url: names no host":                     url("https:///CANARY"),
		"url: is not a URL":                      url("https://shop.example:CANARY"),
		"percent-encode the password":            url("https://ann:2026#CANARY@shop.example/h"),
		"url: the port is not between":           url("https://shop.example:65536"),
		"url: holds a space":                     url(shop + "\r\nCANARY"),
		"or invisible character":                 url(shop + "\u200b"),
		"url: its credentials are the mask":      url("https://user:xxxxx@shop.example"),
		"url: has 4122 bytes; the limit is 4096": url(shop + strings.Repeat("a", 4096)),

		`headers["Bad Name"]: is not a header name`:       header(headers{"Bad Name": "CANARY"}),
		`headers["WEBHOOK-ID"]: Hookline sets this`:       header(headers{"WEBHOOK-ID": "CANARY"}),
		`headers["Host"]: Hookline sets this`:             header(headers{"Host": "CANARY"}),
		`headers["x-a"]: is given twice`:                  header(headers{"X-A": "1", "x-a": "2"}),
		`headers["X-A"]: the value holds a line break`:    header(headers{"X-A": "CANARY\r\nX-B: 1"}),
		`headers["X-A"]: the value is not UTF-8`:          header(headers{"X-A": "CANARY\xff"}),
		`headers["X-A"]: the value is the mask`:           header(headers{"X-A": " xxxxx "}),
		`["content-type"]: the value is not a media type`: header(headers{"content-type": "CANARY"}),
		"headers: has 51 entries":                         header(many),
		"headers: have 16387 bytes in all":                header(headers{"X-A": strings.Repeat("a", 16<<10)}),
		`headers["x-hub-signature-256"]: Hookline sets`:   func(d *registry.Draft) { d.Signature, d.Headers = github, headers{"x-hub-signature-256": "1"} },
		`eventTypes[1]: "orders/*" is not an event type`:  func(d *registry.Draft) { d.EventTypes = []string{"a", "orders/*"} },

		"eventTypes: has 1001 entries":   func(d *registry.Draft) { d.EventTypes = make([]string, 1001) },
		"is not one e-mail address":      func(d *registry.Draft) { d.Email = "a@shop.example, b@shop.example" },
		"description: holds a NUL":       func(d *registry.Draft) { d.Description = "a\x00" },
		"secret: has 1200 bytes":         func(d *registry.Draft) { d.Secret = strings.Repeat("CANARY", 200) },
		"filter: is not valid CEL":       func(d *registry.Draft) { d.Filter = "data.total >" },
		"policy: is required":            func(d *registry.Draft) { d.Policy = policy.Policy{} },
		"rateLimit: -1 is not a rate":    func(d *registry.Draft) { d.RateLimit = -1 },
		"rateLimit: NaN is not a rate":   func(d *registry.Draft) { d.RateLimit = math.NaN() },
		"maxConcurrency: 1025 is not":    func(d *registry.Draft) { d.MaxConcurrency = 1025 },
		`status: "off" is not a status;`: func(d *registry.Draft) { d.Status = "off" },
	} {
		d := draft()
		edit(&d)
		_, creating := r.CreateWebhook(t.Context(), admin, "default", uuid.Nil, d)
		_, updating := r.tryUpdate(existing.ID, edit)
		for _, err := range []error{creating, updating} {
			requireInvalid(t, err, want)
			require.NotContains(t, err.Error(), "CANARY")
		}
	}
	require.Empty(t, r.news())
}

func TestWhatPeopleTypeIsTidied(t *testing.T) {
	d := newRig(t).create(registry.Draft{
		URL: " " + shop + "\r\n", EventTypes: []string{" order.* ", "order.*", "*"}, Email: " Ops <ops@shop.example> ",
		Headers: headers{" X-A ": " 1 "}, Filter: " \n", Status: " Paused",
	}).Draft()
	require.True(t, strings.HasPrefix(d.Secret, "whsec_"))
	require.Equal(t, registry.Draft{
		URL: shop, EventTypes: []string{"order.*", "*"}, Channels: []string{}, Email: "ops@shop.example", Headers: headers{"X-A": "1"},
		Secret: d.Secret, Policy: policy.Default(), MaxConcurrency: 64, Status: events.Paused,
	}, d)
}

func TestAPastedKeyLosesItsSpacesAndOtherTextKeepsThem(t *testing.T) {
	r := newRig(t)
	for given, want := range map[string]string{" whsec_c2VjcmV0 \r\n": "whsec_c2VjcmV0", " open sesame ": " open sesame "} {
		require.Equal(t, want, r.create(registry.Draft{URL: shop, Secret: given}).Secret())
	}
}

func TestAMaskedWebhookCanBeSentBack(t *testing.T) {
	r := newRig(t)
	hook := r.create(registry.Draft{URL: "https://user:password@shop.example", Headers: headers{"X-Key": "key"}})
	require.Equal(t, "https://user:xxxxx@shop.example", hook.URL)
	require.Equal(t, headers{"X-Key": events.Masked}, hook.Headers)
	r.news()

	same := r.update(hook.ID, func(d *registry.Draft) { d.URL, d.Headers = hook.URL, maps.Clone(hook.Headers) })
	require.Equal(t, hook.Webhook, same.Webhook)
	require.Empty(t, r.news())

	edited := r.update(hook.ID, func(d *registry.Draft) {
		d.URL, d.Headers, d.Ordered = hook.URL, headers{"x-key": " xxxxx", "X-New": "new"}, true
	})
	require.Equal(t, "https://user:password@shop.example", edited.Draft().URL)
	require.Equal(t, headers{"x-key": "key", "X-New": "new"}, edited.Draft().Headers)
	require.Equal(t, &events.WebhookUpdated{Webhook: edited.Webhook, Changed: []string{"headers", "ordered"}}, r.news()[0].Data)

	_, err := r.tryUpdate(hook.ID, func(d *registry.Draft) { d.URL = "https://user:xxxxx@other.example" })
	requireInvalid(t, err, "give the real ones")
}
