package client_test

import (
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/hookline/hookline/client"
	"github.com/hookline/hookline/signature"
)

func TestTheServersRequestsAreVerified(t *testing.T) {
	r := newRig(t)
	secret, private := signature.NewSecret(signature.Standard), signature.NewSecret(signature.Ed25519)
	public, err := signature.PublicKey(signature.Ed25519, private)
	require.NoError(t, err)
	for name, c := range map[string]struct {
		method      signature.Method
		signs, held string
	}{
		"standard": {signature.Standard, secret, secret}, "text": {signature.GitHub, "any text", "any text"},
		"unpadded": {signature.Standard, strings.TrimRight(secret, "="), secret}, "unmarked": {signature.Standard, secret, strings.TrimPrefix(secret, "whsec_")},
		"public-unpadded": {signature.Ed25519, private, strings.TrimRight(public, "=")},
		"public":          {signature.Ed25519, private, public}, "private": {signature.Ed25519, private, private},
	} {
		verifier, err := client.NewVerifier("another secret", c.held)
		require.NoError(t, err)
		var got inbox
		hook := r.subscribe(t, verifier.Wrap(&got), client.WebhookInput{EventTypes: []string{name}, Secret: c.signs, Signature: &c.method})
		// Its signature now comes second.
		_, err = r.RotateSecret(t.Context(), hook.ID, "", time.Hour)
		require.NoError(t, err)
		_, err = r.Publish(t.Context(), client.Event{ID: name, Type: name, Data: []byte(`{"n": 1}`)})
		require.NoError(t, err)
		assert.Equal(t, `{"n": 1}`, got.await(t, name))
	}
}

func TestOtherRequestsNeverReachTheHandler(t *testing.T) {
	for _, method := range []signature.Method{signature.Standard, signature.Ed25519} {
		secret := signature.NewSecret(method)
		verifier, err := client.NewVerifier(secret)
		require.NoError(t, err)
		handler := verifier.Wrap(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusNoContent) }))
		answer := func(secret string, age time.Duration, body, header, value string) (int, string) {
			signer, err := signature.NewSigner(method, secret)
			require.NoError(t, err)
			request, response := httptest.NewRequest(http.MethodPost, "/", strings.NewReader(body)), httptest.NewRecorder()
			signer.Sign(request.Header, "id", time.Now().Add(-age), []byte("1"))
			request.Header.Set(header, value)
			handler.ServeHTTP(response, request)
			return response.Code, strings.TrimSpace(response.Body.String())
		}
		refused := func(want error) func(int, string) {
			return func(code int, text string) {
				t.Helper()
				assert.Equal(t, http.StatusUnauthorized, code)
				assert.Equal(t, want.Error(), text)
			}
		}
		code, _ := answer(secret, time.Minute, "1", "X", "")
		assert.Equal(t, http.StatusNoContent, code)
		refused(client.ErrBadSignature)(answer(signature.NewSecret(method), 0, "1", "X", ""))
		refused(client.ErrBadSignature)(answer(secret, 0, "2", "X", ""))
		refused(client.ErrBadSignature)(answer(secret, 0, "1", "Webhook-Id", "other"))
		refused(client.ErrBadSignature)(answer(secret, 0, "1", "Webhook-Signature", "v1, v1a, v1,!"))
		refused(client.ErrStale)(answer(secret, time.Hour, "1", "X", ""))
		refused(client.ErrStale)(answer(secret, -time.Hour, "1", "X", ""))
		refused(client.ErrUnsigned)(answer(secret, 0, "1", "Webhook-Signature", ""))
		code, _ = answer(secret, 0, strings.Repeat("1", client.MaxPayload+1), "X", "")
		assert.Equal(t, http.StatusRequestEntityTooLarge, code)
	}
}

func TestAVerifierNeedsASecret(t *testing.T) {
	for _, secrets := range [][]string{nil, {""}, {"a", ""}, {"whpk_c2hvcnQ="}, {"whsk_!"}} {
		_, err := client.NewVerifier(secrets...)
		assert.Error(t, err, secrets)
	}
}
