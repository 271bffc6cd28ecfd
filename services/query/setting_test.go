package query

import (
	"net/http"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestTheStoredRetentionOutranksTheFlag(t *testing.T) {
	c := start(t).in("")
	const path = "/api/Setting/WebhookLogRetention"
	require.JSONEq(t, `{"value": "30d"}`, c.get(path).body)
	require.JSONEq(t, `{"value": "7d"}`, c.do(http.MethodPut, path, `{"value": "168h"}`).body)
	c.do(http.MethodPut, path, `{"value": "a week"}`).refused(http.StatusBadRequest, `"a week"`)
	require.JSONEq(t, `{"value": "7d"}`, c.get(path).body)
}
