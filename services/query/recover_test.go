package query

import (
	"net/http"
	"testing"
	"time"

	"github.com/google/uuid"
	"github.com/stretchr/testify/require"

	"github.com/hookline/hookline/events"
	"github.com/hookline/hookline/internal/app"
)

func TestRecoverSendsTheUndeliveredLogsOfItsRange(t *testing.T) {
	c := start(t)
	hook, path := c.webhook(`{"url": "https://shop.example/"}`)
	neighbour, _ := c.webhook(`{"url": "https://shop.example/"}`)
	var facts []events.Fact
	add := func(hook app.CreatedWebhook, day int, status events.Status) uuid.UUID {
		log := story(hook, "1", events.DeliveryFinished{Status: status})
		log[0].Time = time.Date(2026, time.March, day, 12, 0, 0, 0, time.UTC)
		facts = append(facts, log...)
		return log[0].ID
	}
	want := []uuid.UUID{add(hook, 2, events.Skipped), add(hook, 2, events.Failed)}
	for range 600 { // More than one of the views' batches.
		want = append(want, add(hook, 2, events.Exhausted))
	}
	add(hook, 1, events.Failed)
	add(hook, 2, events.Delivered)
	add(neighbour, 2, events.Failed)
	late, waiting := add(hook, 3, events.Failed), add(hook, 3, events.Retrying)
	c.apply(facts...)

	a := c.post(path+"/Recover", `{"since": "2026-03-02", "until": "2026-03-03 01:00:00+01:00"}`).is(http.StatusAccepted)
	require.Equal(t, len(want), read[retryCount](a).Count)
	require.ElementsMatch(t, want, c.retried())

	c.post(path+"/recover", `{"Since": "2026-03-03", "includeRetrying": true}`).is(http.StatusAccepted)
	require.ElementsMatch(t, []uuid.UUID{late, waiting}, c.retried()[len(want):])
}

func TestRecoverRefusesABadRangeAndADisabledWebhook(t *testing.T) {
	c := start(t)
	hook, path := c.webhook(`{"url": "https://shop.example/", "status": "disabled"}`)
	c.log(hook, "1", events.Skipped)
	path += "/Recover"
	c.post(path, ``).refused(http.StatusBadRequest, "since: is required")
	c.post(path, `{"since": "03/04/2026"}`).refused(http.StatusBadRequest, "since:", "03/04/2026")
	c.post(path, `{"since": 1772323200}`).refused(http.StatusBadRequest, "since: must be a string")
	c.post(path, `{"since": "2026-03-02", "until": "2026-03-01"}`).refused(http.StatusBadRequest, "is before since")
	c.post(path, `{"since": "2020-01-01"}`).refused(http.StatusConflict, "disabled")
	require.Empty(t, c.retried())
}
