package registry_test

import (
	"encoding/base64"
	"encoding/json"
	"strings"
	"testing"

	"github.com/google/uuid"
	"github.com/stretchr/testify/require"

	"github.com/hookline/hookline/events"
	"github.com/hookline/hookline/internal/certs/certstest"
	"github.com/hookline/hookline/internal/registry"
	"github.com/hookline/hookline/signature"
)

func oauth2Client() *events.OAuth2 {
	return &events.OAuth2{TokenURL: "https://id.example/token", ClientID: "shop", ClientSecret: "CANARY secret+1"}
}

func TestABrokersURLIsReadAndItsCredentialHidden(t *testing.T) {
	r := newRig(t)
	for url, want := range map[string]registry.Broker{
		"nats://q.example/orders.new":              {Address: "q.example:4222", Subject: "orders.new"},
		" NATS://CANARY-token@[::1]:5/hookline\n":  {Address: "[::1]:5", Token: "CANARY-token", Subject: "hookline"}, //nolint:gocritic // As it is pasted.
		"tls://ann:CANARY%2F12@q.example/a._b.%24": {Address: "q.example:4222", TLS: true, User: "ann", Password: "CANARY/12", Subject: "a._b.$"},
		"amqp://q.example?routingKey=k":            {Address: "q.example:5672", VHost: "/", RoutingKey: "k"},
		"amqp://q.example:1/%2F?exchange=x":        {Address: "q.example:1", VHost: "/", Exchange: "x"},
		"amqps://ann:CANARY-12@q.example/shop?Exchange=x&routingkey=a%23": {
			Address: "q.example:5671", TLS: true, User: "ann", Password: "CANARY-12", VHost: "shop", Exchange: "x", RoutingKey: "a#",
		},
	} {
		hook := r.create(registry.Draft{URL: url, Headers: headers{"X-A": "1"}})
		require.Equal(t, &want, hook.Broker(), url)
		require.Equal(t, want.Subject != "", hook.Kind() == events.KindNATS, url)
		require.Equal(t, want.VHost != "", hook.Kind() == events.KindAMQP, url)
		require.NotContains(t, hook.URL+hook.Scrub(want.Password+want.Token), "CANARY")
		_, header := hook.Target()
		require.Len(t, header, 1, "a broker's credentials are no header")
		require.Equal(t, &want, r.update(hook.ID, func(d *registry.Draft) { d.URL = hook.URL }).Broker())
	}
	for _, url := range []string{"poll:", " Poll: ", "poll://"} {
		hook := r.create(registry.Draft{URL: url})
		require.Equal(t, events.PollURL, hook.URL)
		require.Equal(t, events.KindPoll, hook.Kind())
		require.Nil(t, hook.Broker())
		require.Equal(t, "text", hook.Scrub("text"))
	}
}

func TestABadDestinationIsRefusedByFieldAndQuotesNoSecret(t *testing.T) {
	r := newRig(t)
	cert, key := certstest.New(t).PEM(t)
	_, otherKey := certstest.New(t).PEM(t)
	signedAs := func(header string) (method signature.Method) {
		require.NoError(t, json.Unmarshal([]byte(`{"header": "`+header+`"}`), &method))
		return method
	}
	client := func(edit func(*events.OAuth2)) registry.Draft {
		c := oauth2Client()
		edit(c)
		return registry.Draft{URL: shop, OAuth2: c}
	}
	secured := func(settings events.TLS) registry.Draft { return registry.Draft{URL: shop, TLS: &settings} }
	const nats, amqp = "nats://CANARY@q.example/", "amqp://ann:CANARY@q.example/"

	for _, c := range []struct {
		want  string
		draft registry.Draft
	}{
		{"url: names no subject", registry.Draft{URL: nats}},
		{"url: the subject is a wildcard", registry.Draft{URL: nats + "a.*"}},
		{"url: the subject is a wildcard", registry.Draft{URL: nats + "a.%3E"}},
		{"url: the subject may not begin", registry.Draft{URL: nats + "$JS.API.INFO"}},
		{"url: the subject may not begin", registry.Draft{URL: nats + "%5FINBOX.a"}},
		{"url: the subject may not begin", registry.Draft{URL: nats + "hookline.publish.a.b"}},
		{"url: the subject holds a space", registry.Draft{URL: nats + "a%0D%0Ab"}},
		{"url: the subject has an empty part", registry.Draft{URL: nats + "a..b"}},
		{"url: the subject: has 1025 bytes", registry.Draft{URL: nats + strings.Repeat("a", 1025)}},
		{"url: a NATS URL takes no query", registry.Draft{URL: nats + "a?token=CANARY"}},
		{"url: names several servers", registry.Draft{URL: "nats://a.example,b.example/a"}},
		{"url: its credentials are the mask", registry.Draft{URL: "nats://xxxxx@q.example/a"}},
		{"url: names neither an exchange nor", registry.Draft{URL: amqp}},
		{"url: its query takes only exchange and", registry.Draft{URL: amqp + "?exchange=x&keyfile=CANARY"}},
		{"url: its query takes only exchange and", registry.Draft{URL: amqp + "?exchange=x&Exchange=y"}},
		{"url: holds a #", registry.Draft{URL: amqp + "?routingKey=a.#.b"}},
		{"url: the exchange: has 256 bytes", registry.Draft{URL: amqp + "?exchange=" + strings.Repeat("a", 256)}},
		{"url: nothing may follow poll:", registry.Draft{URL: "poll://CANARY"}},

		{`headers["nats-Rollup"]: a Nats-* header`, registry.Draft{URL: nats + "a", Headers: headers{" nats-Rollup": "all"}}},
		{"signature: a Nats-* header", registry.Draft{URL: nats + "a", Signature: signedAs("Nats-Msg-Id")}},
		{"AMQP's limit is 255", registry.Draft{URL: amqp + "?exchange=x", Headers: headers{strings.Repeat("a", 256): "1"}}},
		{`headers["Content-Type"]: the value has 256 bytes`, registry.Draft{URL: amqp + "?exchange=x", Headers: headers{"Content-Type": "a/" + strings.Repeat("b", 254)}}},
		{"headers: have no use", registry.Draft{URL: "poll:", Headers: headers{"X-A": "CANARY"}}},
		{"oauth2: works only with", registry.Draft{URL: nats + "a", OAuth2: oauth2Client()}},
		{"so do the credentials in url", registry.Draft{URL: "https://ann:CANARY@shop.example", OAuth2: oauth2Client()}},
		{"oauth2 sets this header", registry.Draft{URL: shop, OAuth2: oauth2Client(), Headers: headers{"authorization": "CANARY"}}},
		{"tls: has no use", registry.Draft{URL: nats + "a", TLS: &events.TLS{CA: cert}}},
		{"tls: has no use", registry.Draft{URL: "poll:", TLS: &events.TLS{CA: cert}}},

		{"oauth2.tokenUrl: is required", client(func(c *events.OAuth2) { c.TokenURL = " " })},
		{"oauth2.tokenUrl: must start with https:// or http://", client(func(c *events.OAuth2) { c.TokenURL = nats + "a" })},
		{"oauth2.tokenUrl: holds credentials", client(func(c *events.OAuth2) { c.TokenURL = "https://a:CANARY@id.example" })},
		{"oauth2.clientId: is required", client(func(c *events.OAuth2) { c.ClientID = "" })},
		{"oauth2.clientSecret: is required", client(func(c *events.OAuth2) { c.ClientSecret = "" })},
		{"oauth2.clientSecret: is the mask", client(func(c *events.OAuth2) { c.ClientSecret = events.Masked })},
		{"oauth2.audience: holds a NUL", client(func(c *events.OAuth2) { c.Audience = "\x00" })},

		{"tls.ca: is not PEM", secured(events.TLS{CA: "/etc/CANARY.pem"})},
		{"tls.ca: is not valid PEM", secured(events.TLS{CA: cert + cert[:100]})},
		{"tls.ca: is not valid PEM", secured(events.TLS{CA: strings.ReplaceAll(cert, "\n", " ")})},
		{"tls.ca: its PEM block 2 is not a certificate", secured(events.TLS{CA: cert + "-----BEGIN CERTIFICATE-----\nCANARY==\n-----END CERTIFICATE-----"})},
		{"tls.ca: has 32769 bytes", secured(events.TLS{CA: strings.Repeat("a", registry.MaxPEMLength+1)})},
		{"tls.certificate: holds a private key", secured(events.TLS{Certificate: cert + key, Key: key})},
		{"tls.certificate: is required", secured(events.TLS{Key: key})},
		{"tls.key: is required", secured(events.TLS{Certificate: cert})},
		{"tls.key: is the mask", secured(events.TLS{Certificate: cert, Key: events.Masked})},
		{"tls.key: is not PEM", secured(events.TLS{Certificate: cert, Key: "CANARY"})},
		{"tls.key: holds no private key", secured(events.TLS{Certificate: cert, Key: cert})},
		{"tls.key: is encrypted", secured(events.TLS{Certificate: cert, Key: strings.ReplaceAll(key, "PRIVATE", "ENCRYPTED PRIVATE")})},
		{"tls.key: is not the key of the first certificate", secured(events.TLS{Certificate: cert, Key: otherKey})},
	} {
		c.draft.Policy = draft().Policy
		_, err := r.CreateWebhook(t.Context(), admin, "default", uuid.Nil, c.draft)
		requireInvalid(t, err, c.want)
		require.NotContains(t, err.Error(), "CANARY")
	}
	require.Empty(t, r.news())
}

func TestOAuth2AndTLSAreTidiedMaskedAndKept(t *testing.T) {
	r := newRig(t)
	identity := certstest.New(t)
	cert, key := identity.PEM(t)
	pasted := func(pem string) string {
		return "Bag Attributes: CANARY\r\n  " + strings.ReplaceAll(pem, "\n", " \r\n  ")
	}
	client := oauth2Client()
	client.Scopes = []string{"read write", "", " admin"}
	given := registry.Draft{URL: "http://shop.example", OAuth2: client, TLS: &events.TLS{Certificate: pasted(cert), Key: pasted(cert + key), CA: pasted(cert)}}
	hook := r.create(given)

	expires := new(identity.Pair.Leaf.NotAfter)
	require.Equal(t, &events.TLS{Certificate: cert, Key: events.Masked, CA: cert, CertificateExpiresDate: expires, CAExpiresDate: expires}, hook.TLS)
	require.Equal(t, &events.OAuth2{TokenURL: client.TokenURL, ClientID: "shop", ClientSecret: events.Masked, Scopes: []string{"read", "write", "admin"}}, hook.OAuth2)
	basic := base64.StdEncoding.EncodeToString([]byte("shop:CANARY+secret%2B1"))
	require.Equal(t, "xxxxx, xxxxx, xxxxx, xxxxx.", hook.Scrub(client.ClientSecret+", CANARY+secret%2B1, "+basic+", access-token.", "access-token"))

	edited := r.update(hook.ID, func(d *registry.Draft) { d.OAuth2, d.TLS, d.Description = hook.OAuth2, hook.TLS, "new" })
	require.Equal(t, client.ClientSecret, edited.OAuth2Client().ClientSecret)
	opened, err := edited.ClientTLS()
	require.NoError(t, err)
	require.Equal(t, identity.Pair.PrivateKey, opened.Certificate.PrivateKey)
	require.True(t, identity.Pair.Leaf.Equal(opened.Authorities[0]))
	require.Equal(t, hook.ConnectionID(), edited.ConnectionID())

	ids := map[string]bool{hook.ConnectionID(): true}
	for _, edit := range []func(*registry.Draft){
		func(d *registry.Draft) { d.OAuth2.ClientSecret = "CANARY-2" },
		func(d *registry.Draft) { d.TLS.CA = "" },
		func(d *registry.Draft) { d.OAuth2, d.TLS = &events.OAuth2{}, &events.TLS{} },
	} {
		edited = r.update(hook.ID, edit)
		ids[edited.ConnectionID()] = true
	}
	require.Nil(t, edited.OAuth2)
	require.Nil(t, edited.TLS)
	facts := r.news()
	var changed [][]string
	for _, fact := range facts[1:] {
		changed = append(changed, fact.Data.(*events.WebhookUpdated).Changed)
	}
	require.Equal(t, [][]string{{"description"}, {"oauth2"}, {"tls"}, {"oauth2", "tls"}}, changed)
	recorded, err := json.Marshal(facts)
	require.NoError(t, err)
	require.NotRegexp(t, "CANARY|PRIVATE", string(recorded))
	ids[r.create(given).ConnectionID()] = true
	require.Len(t, ids, 5)
}
