package console

import (
	"net/http"
	"net/http/httptest"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestAMessageNamesItsFieldAsTheFormDoes(t *testing.T) {
	v := &visit{Home: root, r: httptest.NewRequestWithContext(t.Context(), http.MethodGet, "/console/s/a/webhooks/new", nil)}
	for message, want := range map[string]string{
		"maxConcurrency: 0 is too few": "Requests at once: 0 is too few", "eventTypes[1]: is empty": "Event types, number 2: is empty",
		`headers["a]: b"]: is bad`: `Headers, at "a]: b": is bad`, "policy.schedule[0]: is bad": "Changes to the policy, at schedule[0]: is bad",
		"until: 1 is before since, 2": "Until: 1 is before From, 2", "unknown: url: x": "unknown: url: x",
		"oauth2.clientId: is required": "Client id: is required", "oauth2: is bad": "OAuth2: is bad", "tls.key: is bad": "Private key: is bad",
	} {
		require.Equal(t, want, v.relabel(message))
	}
	v.r.SetPathValue("scheme", "a")
	v.r.URL.Path = "/console/s/a/limits"
	require.Equal(t, "Requests in flight: is bad", v.relabel("limits.maxConcurrency: is bad"))
}
