package signature_test

import (
	"encoding/json"
	"net/http"
	"testing"
	"time"
	"unicode/utf8"

	"github.com/stretchr/testify/require"
	"golang.org/x/net/http/httpguts"

	"github.com/hookline/hookline/signature"
)

// A method that is accepted survives being stored, and signs with headers that HTTP can carry.
func FuzzMethodAndSecret(f *testing.F) {
	f.Add("Stripe", "whsec_c2VjcmV0")
	f.Add("ed25519", signature.NewSecret(signature.Ed25519))
	f.Add(`{"header":"X-S","algorithm":"HMAC-SHA1","encoding":"base64","content":"id.body","format":"t={timestamp} {signature}"}`, "text")
	f.Fuzz(func(t *testing.T, text, secret string) {
		method, err := signature.Parse(text)
		if err != nil || !utf8.ValidString(text) {
			return
		}
		stored, err := json.Marshal(method)
		require.NoError(t, err)
		var again signature.Method
		require.NoError(t, json.Unmarshal(stored, &again))
		require.Equal(t, method, again)

		signer, err := signature.NewSigner(method, secret)
		if err != nil {
			return
		}
		header := http.Header{}
		signer.Sign(header, "id", time.Unix(1, 0), []byte("{}"))
		for name, values := range header {
			require.True(t, httpguts.ValidHeaderFieldName(name) && httpguts.ValidHeaderFieldValue(values[0]), "%q: %q", name, values)
		}
	})
}
