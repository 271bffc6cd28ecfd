package query

import (
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/hookline/hookline/events"
)

func TestEachEventOfABatchAcrossSchemesGetsItsOwnResult(t *testing.T) {
	c := start(t)
	c.post("/api/Scheme", `{"id": "acme", "uid": "Cus|1"}`).is(http.StatusCreated)
	c.post("/api/Scheme", `{"id": "suspended", "status": "suspended"}`).is(http.StatusCreated)
	c.post("/api/Scheme", `{"id": "limited", "limits": {"eventsPerSecond": 0.01}}`).is(http.StatusCreated)
	cases := []struct {
		fields string
		status int
		error  string
	}{
		{`"schemeId": "limited", "type": "a", "data": 1`, 202, ""},
		{`"schemeId": "limited", "type": "a", "data": 2`, 429, "eventsPerSecond"},
		{`"schemeId": "suspended", "type": "a", "data": 1`, 403, "suspended"},
		{`"schemeId": "gone", "type": "a", "data": 1`, 404, `"gone" does not exist`},
		{`"schemeId": "uid:cus|1", "type": "a", "data": 1`, 404, "does not exist"},
		{`"schemeId": "*", "type": "a", "data": 1`, 400, "schemeId:"},
		{`"type": "a", "data": 1`, 400, "schemeId: is required"},
		{`"schemeId": "acme", "type": "a"`, 400, "data: is required"},
		{`"schemeId": "acme", "type": "a b", "data": 1`, 400, "not an event type"},
		{`"schemeId": "acme", "type": "a", "data": "` + strings.Repeat("x", maxPayload) + `"`, 413, "the limit is"},
		{`"schemeId": " ACME ", "type": "a", "data": {"a": 1, "a": 2}, "id": "same"`, 202, ""},
		{`"schemeId": "default", "type": "a", "data": 3, "id": "same"`, 202, ""},
		{`"schemeId": "uid:Cus|1", "type": "a", "data": 4, "id": "same"`, 202, ""},
	}
	var entries []string
	for _, entry := range cases {
		entries = append(entries, "{"+entry.fields+"}")
	}
	body := "[" + strings.Join(entries, ",") + "]"
	receipts := read[[]batchReceipt](c.in("*").token(events.ScopePublish).post("/api/Event/Batch", body).is(http.StatusAccepted))
	require.Len(t, receipts, len(cases))
	for i, want := range cases {
		require.Equal(t, want.status, receipts[i].Status, "%d: %+v", i, receipts[i])
		require.Contains(t, receipts[i].Error, want.error, i)
	}
	require.Greater(t, receipts[1].RetryAfter, 1)
	require.Equal(t, batchReceipt{ID: "same", Duplicate: true, SchemeID: "acme", Status: 202}, receipts[len(cases)-1])
	var stored []string
	for _, m := range c.published() {
		stored = append(stored, strings.TrimPrefix(m.Subject, events.PublishPrefix)+" "+string(m.Data))
	}
	require.Equal(t, []string{"limited.a 1", `acme.a {"a": 1, "a": 2}`, "default.a 3"}, stored)

	c.in("acme").token(events.ScopePublish).in("*").post("/api/Event/Batch", body).refused(http.StatusForbidden)
	c.in("*").token(events.ScopeRead).post("/api/Event/Batch", body).refused(http.StatusForbidden)
}

func TestABatchForOneSchemeNamesNoOther(t *testing.T) {
	c := start(t)
	c.otherScheme()
	c.post("/api/Event/Batch", `[{"schemeId": "other", "type": "a", "data": 1}]`).refused(http.StatusBadRequest, "[0].schemeId", "X-Scheme: *")
	require.Empty(t, c.published())
	require.JSONEq(t, `[{"id": "e", "duplicate": false}]`, c.post("/api/Event/Batch", `[{"schemeId": "Default", "type": "a", "data": 1, "id": "e"}]`).body)
}

func TestAKeyGivesNoIDsInABatchAcrossSchemes(t *testing.T) {
	c := start(t).in("*").with(headerIdempotencyKey, "job")
	receipts := read[[]batchReceipt](c.post("/api/Event/Batch", `[{"schemeId": "default", "type": "a", "data": 1}, {"schemeId": "default", "type": "a", "data": 2, "id": "e"}]`))
	require.Equal(t, []int{400, 202}, []int{receipts[0].Status, receipts[1].Status})
	require.Contains(t, receipts[0].Error, "id: is required")
	require.Len(t, c.published(), 1)
}
