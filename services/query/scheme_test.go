package query

import (
	"net/http"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/hookline/hookline/events"
)

func TestASchemeIsCreatedRenamedAndDeleted(t *testing.T) {
	c := start(t).in("")
	created := c.post("/api/Scheme", `{"id": "Acme", "name": "Acme Ltd"}`).is(http.StatusCreated)
	require.Equal(t, "acme", read[events.Scheme](created).ID)
	c.post("/api/Scheme", created.body).refused(http.StatusConflict, "acme")
	c.post("/api/Scheme", `{"id": "a.b"}`).refused(http.StatusBadRequest, `"a.b"`)

	c.patch("/api/Scheme/ACME", `{"name": "Acme Group"}`).is(http.StatusOK)
	c.patch("/api/Scheme/acme", `{"id": "other", "name": "n"}`).refused(http.StatusBadRequest, "cannot be changed")
	require.Equal(t, "Acme Group", read[events.Scheme](c.get("/api/Scheme/acme")).Name)
	require.Len(t, read[[]events.Scheme](c.get("/api/Scheme")), 2)

	tenant := c.in("acme").token(events.ScopeRead)
	c.delete("/api/Scheme/acme").is(http.StatusNoContent)
	tenant.get("/api/Webhook").refused(http.StatusUnauthorized)
	c.delete("/api/Scheme/acme").refused(http.StatusNotFound, "acme")
	c.delete("/api/Scheme/default").refused(http.StatusBadRequest, "cannot be deleted")
}
