package signature_test

import (
	"crypto/ed25519"
	"encoding/base64"
	"fmt"
	"net/http"
	"strings"
	"sync"
	"testing"
	"time"

	standardwebhooks "github.com/standard-webhooks/standard-webhooks/libraries/go"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/hookline/hookline/signature"
)

const (
	exampleID   = "msg_p5jXN8AQM9LWM0D4loKWxJek"
	exampleBody = `{"test": 2432232314}`
	// The example key pair in the README of Svix's server.
	examplePrivateKey = "whsk_6Xb/dCcHpPea21PS1N9VY/NZW723CEc77N4rJCubMbfVKIDij2HKpMKkioLlX0dRqSKJp4AJ6p9lMicMFs6Kvg=="
	examplePublicKey  = "whpk_1SiA4o9hyqTCpIqC5V9HUakiiaeACeqfZTInDBbOir4="
)

func sign(t *testing.T, m signature.Method, at time.Time, body string, secrets ...string) http.Header {
	t.Helper()
	signer, err := signature.NewSigner(m, secrets...)
	require.NoError(t, err)
	h := http.Header{}
	signer.Sign(h, exampleID, at, []byte(body))
	return h
}

func custom(t *testing.T, h signature.HMAC) signature.Method {
	t.Helper()
	m, err := signature.Custom(h)
	require.NoError(t, err)
	return m
}

func TestKnownVectors(t *testing.T) {
	const rfcKey, rfcData = "Jefe", "what do ya want for nothing?"
	for source, c := range map[string]struct {
		method                     signature.Method
		unix                       int64
		secret, body, header, want string
	}{
		"Standard Webhooks": {signature.Standard, 1614265330, "whsec_MfKQ9r8GKYqrTwjUPD8ILPZIo2LaLaSw", exampleBody,
			"webhook-signature", "v1,g0hM9SsE+OTPJTGt/tmIKtSyZlE3uFJELVlNIOLJ1OE="},
		"Standard Webhooks v1a": {signature.Ed25519, 1614265330, examplePrivateKey, exampleBody,
			"webhook-signature", "v1a,hnO3f9T8Ytu9HwrXslvumlUpqtNVqkhqw/enGzPCXe5BdqzCInXqYXFymVJaA7AZdpXwVLPo3mNl8EM+m7TBAg=="},
		"GitHub's docs": {signature.GitHub, 0, "It's a Secret to Everybody", "Hello, World!",
			"X-Hub-Signature-256", "sha256=757107ea0eb2509fc211221cce984b8a37570b6d7586c22c46f4379c8b043e17"},
		"computed by stripe-go v85": {signature.Stripe, 1700000000, "whsec_c3RyaXBl", `{"id":"evt_1"}`,
			"Stripe-Signature", "t=1700000000,v1=e103f8af94493c91a21c330e4dd39e2c2cbf09832df3f968c9a2d6bb1ed219aa"},
		"RFC 4231, accepted by @shopify/shopify-api 15": {signature.Shopify, 0, rfcKey, rfcData,
			"X-Shopify-Hmac-Sha256", "W9zBRr9gdU5qBCQmCJV1x1oAPwidJzmDnexYuWTsOEM="},
		"RFC 2202": {custom(t, signature.HMAC{Header: "X-Sig", Algorithm: "SHA-1", Format: "{id}/{signature};{timestamp}"}), 7, rfcKey, rfcData,
			"X-Sig", exampleID + "/effcdf6ae5eb2fa2d27416d5f184df9c259a7c79;7"},
		"RFC 4231, with text around the body": {custom(t, signature.HMAC{Header: "X-Sig", Encoding: "base64url", Content: "what {body} nothing?"}), 0, rfcKey, "do ya want for",
			"X-Sig", "W9zBRr9gdU5qBCQmCJV1x1oAPwidJzmDnexYuWTsOEM"},
	} {
		assert.Equal(t, c.want, sign(t, c.method, time.Unix(c.unix, 0), c.body, c.secret).Get(c.header), source)
	}
}

func TestStandardLibraryAcceptsEverySecretInItsGrace(t *testing.T) {
	const body = `{"s":"<b>&é😀\u0000"}`
	for _, m := range []signature.Method{signature.Standard, signature.GitHub, signature.Shopify, signature.Stripe} {
		fresh := signature.NewSecret(m)
		h := sign(t, m, time.Now(), body, fresh, "plain text", "whsec_not base64")

		decoded, err := standardwebhooks.NewWebhook(fresh)
		require.NoError(t, err)
		require.NoError(t, decoded.Verify([]byte(body), h))
		require.Error(t, decoded.Verify([]byte(body+" "), h))
		for text, valid := range map[string]bool{"plain text": true, "whsec_not base64": true, "another": false} {
			raw, err := standardwebhooks.NewWebhookRaw([]byte(text))
			require.NoError(t, err)
			assert.Equal(t, valid, raw.Verify([]byte(body), h) == nil, text)
		}
	}
}

func TestSvixSignsTheEventsIDWithEverySecret(t *testing.T) {
	secrets := []string{signature.NewSecret(signature.Svix), signature.NewSecret(signature.Svix)}
	signer, err := signature.NewSigner(signature.Svix, secrets...)
	require.NoError(t, err)
	sent := http.Header{"Hookline-Event-Id": {"order-7"}}
	signer.Sign(sent, "log-1", time.Now(), []byte(exampleBody))
	assert.Equal(t, []string{"log-1", "order-7"}, []string{sent.Get("Webhook-Id"), sent.Get("Svix-Id")})

	renamed := http.Header{}
	for _, name := range signature.Svix.Headers() {
		renamed.Set(strings.Replace(name, "svix", "webhook", 1), sent.Get(name))
	}
	for _, secret := range secrets {
		library, err := standardwebhooks.NewWebhook(secret)
		require.NoError(t, err)
		require.NoError(t, library.Verify([]byte(exampleBody), sent))
		require.NoError(t, library.Verify([]byte(exampleBody), renamed))
	}
}

func TestAPastedKeySignsAsTextAndThenDecoded(t *testing.T) {
	const key, now = "+/+/cGFzdGVkIGtleQ==", 7
	entry := func(library *standardwebhooks.Webhook, err error) string {
		require.NoError(t, err)
		text, err := library.Sign(exampleID, time.Unix(now, 0), []byte("{}"))
		require.NoError(t, err)
		return text
	}
	asText := func(secret string) string { return entry(standardwebhooks.NewWebhookRaw([]byte(secret))) }
	entries := func(secrets ...string) []string {
		return strings.Fields(sign(t, signature.Standard, time.Unix(now, 0), "{}", secrets...).Get("Webhook-Signature"))
	}
	decoded := entry(standardwebhooks.NewWebhook("whsec_" + key))
	for _, pasted := range []string{
		key, " " + key + "\n", "+/+/cGFzdGVkIGtleQ", "whsec_+/+/cGFzdGVkIGtleQ", "whsec_+/+/cGFzdGVkIGtleQ=", "whsec_-_-_cGFzdGVkIGtleQ",
	} {
		assert.Equal(t, []string{asText(pasted), decoded}, entries(pasted), pasted)
	}
	assert.Equal(t, []string{decoded}, entries("whsec_"+key))
	for _, text := range []string{"plain text", "my-secret1", "whsec_", "====", "abcde"} {
		assert.Equal(t, []string{asText(text)}, entries(text), text)
	}
	assert.Equal(t, []string{asText(key), asText("old text"), decoded}, entries(key, "old text"))
}

func TestAPastedPrivateKeySignsToo(t *testing.T) {
	entries := func(secret string) []string {
		return strings.Fields(sign(t, signature.Ed25519, time.Unix(7, 0), "{}", secret).Get("Webhook-Signature"))
	}
	want := entries(examplePrivateKey)
	assert.Equal(t, want, entries(strings.TrimRight(examplePrivateKey, "=")))
	assert.Equal(t, want, entries(strings.TrimPrefix(examplePrivateKey, "whsk_"))[1:])
}

func TestRotationAddsSignaturesOnlyWhereTheFormatHasRoom(t *testing.T) {
	value := func(m signature.Method, secrets ...string) string {
		return sign(t, m, time.Unix(7, 0), "{}", secrets...).Get(m.Header())
	}
	assert.Equal(t, value(signature.GitHub, "new"), value(signature.GitHub, "new", "old"))
	assert.Equal(t, value(signature.Stripe, "new")+strings.TrimPrefix(value(signature.Stripe, "old"), "t=7"), value(signature.Stripe, "new", "old"))
}

func TestEd25519VerifiesWithEachPublicKey(t *testing.T) {
	secrets := []string{signature.NewSecret(signature.Ed25519), "any text"}
	entries := strings.Split(sign(t, signature.Ed25519, time.Unix(7, 0), "{}", secrets...).Get("Webhook-Signature"), " ")
	require.Len(t, entries, 2)
	for i, secret := range secrets {
		public, err := signature.PublicKey(signature.Ed25519, secret)
		require.NoError(t, err)
		key, err := base64.StdEncoding.DecodeString(strings.TrimPrefix(public, "whpk_"))
		require.NoError(t, err)
		sig, err := base64.StdEncoding.DecodeString(strings.TrimPrefix(entries[i], "v1a,"))
		require.NoError(t, err)
		assert.True(t, ed25519.Verify(key, []byte(exampleID+".7.{}"), sig))
	}
}

func TestPublicKey(t *testing.T) {
	for _, secret := range []string{examplePrivateKey, "whsk_6Xb/dCcHpPea21PS1N9VY/NZW723CEc77N4rJCubMbc="} {
		got, err := signature.PublicKey(signature.Ed25519, secret)
		require.NoError(t, err)
		assert.Equal(t, examplePublicKey, got)
	}
	got, err := signature.PublicKey(signature.Standard, examplePrivateKey)
	require.NoError(t, err)
	assert.Empty(t, got)
}

func TestBadSecretsAreRefusedWithoutBeingQuoted(t *testing.T) {
	for _, secret := range []string{"whsk_CANARY", examplePublicKey, strings.Replace(examplePrivateKey, "X0dRqS", "CANARY", 1)} {
		_, err := signature.NewSigner(signature.Ed25519, secret)
		require.Error(t, err)
		assert.NotContains(t, err.Error(), secret[5:11])
	}
	for _, secrets := range [][]string{nil, {"a", ""}} {
		_, err := signature.NewSigner(signature.Standard, secrets...)
		assert.EqualError(t, err, "secret: is empty")
	}
}

func TestOneSignerServesManyGoroutines(t *testing.T) {
	signer, err := signature.NewSigner(signature.Stripe, "new", "old")
	require.NoError(t, err)
	var group sync.WaitGroup
	for i := range 8 {
		body := strings.Repeat("x", 100*i)
		want := sign(t, signature.Stripe, time.Unix(7, 0), body, "new", "old")
		group.Go(func() {
			got := http.Header{}
			for range 100 {
				signer.Sign(got, exampleID, time.Unix(7, 0), []byte(body))
				assert.Equal(t, want, got)
			}
		})
	}
	group.Wait()
}

func ExampleSigner_Sign() {
	signer, err := signature.NewSigner(signature.GitHub, "It's a Secret to Everybody")
	if err != nil {
		panic(err)
	}
	header := http.Header{}
	signer.Sign(header, "log-1", time.Now(), []byte("Hello, World!"))
	fmt.Println(header.Get("X-Hub-Signature-256"))
	// Output: sha256=757107ea0eb2509fc211221cce984b8a37570b6d7586c22c46f4379c8b043e17
}
