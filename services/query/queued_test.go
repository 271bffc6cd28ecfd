package query

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/google/uuid"
	"github.com/nats-io/nats.go"
	"github.com/stretchr/testify/require"

	"github.com/hookline/hookline/events"
	"github.com/hookline/hookline/internal/broker"
	"github.com/hookline/hookline/internal/broker/brokertest"
	"github.com/hookline/hookline/internal/views"
)

// project does the projector's work for the whole record.
func (c client) project() {
	position, err := c.service.cfg.Views.Position(c.t.Context())
	require.NoError(c.t, err)
	c.apply(brokertest.Facts(c.t, c.service.cfg.Broker)[position:]...)
}

func (c client) event(id string) views.Event {
	c.t.Helper()
	return read[views.Event](c.get("/api/Event/" + id).is(http.StatusOK))
}

// Neither ingest nor the projector runs here, so the test moves the event from stage to stage.
func TestAnEventIsKnownAtEveryStage(t *testing.T) {
	c := start(t)
	b, other := c.service.cfg.Broker, c.otherScheme()
	hook, _ := c.webhook(`{"url": "https://shop.example/"}`)
	c.get("/api/Event/e0").refused(http.StatusNotFound, "not known")
	const backlog = 40 // More than are asked for one by one.
	var batch []string
	for n := range backlog {
		batch = append(batch, fmt.Sprintf(`{"id": "e%d", "type": "a", "data": %d, "channels": ["eu"]}`, n, n))
	}
	c.post("/api/Event/Batch", "["+strings.Join(batch, ",")+"]").is(http.StatusAccepted)
	for _, n := range []int{backlog - 1, 0, 20} {
		event := c.event(fmt.Sprint("e", n))
		require.NotZero(t, event.CreatedDate)
		require.Equal(t, views.Event{
			ID: fmt.Sprint("e", n), SchemeID: "default", Type: "a", Status: "queued", Data: fmt.Sprint(n), Channels: []string{"eu"},
			LogIDs: []uuid.UUID{}, NotMatched: []events.NotMatched{}, CreatedDate: event.CreatedDate,
		}, event)
	}
	other.get("/api/Event/e0").refused(http.StatusNotFound)

	c.get("/api/Event/late").refused(http.StatusNotFound)
	_, err := b.JS.PublishMsg(t.Context(), &nats.Msg{Subject: events.PublishSubject("default", "b"), Header: nats.Header{"hookline-event-id": {"late"}}, Data: []byte("1")})
	require.NoError(t, err)
	require.Equal(t, "queued", c.event("late").Status)

	requested := events.NewLog(events.DefaultScheme, hook.Request("e0", "a", "0"))
	require.NoError(t, b.Record(t.Context(), requested))
	require.NoError(t, b.SavePosition(t.Context(), broker.IngestPosition, 1))
	require.Equal(t, "queued", c.event("e0").Status)
	other.get("/api/Event/e0").refused(http.StatusNotFound)

	c.project()
	require.Equal(t, []uuid.UUID{requested.ID}, c.event("e0").LogIDs)

	other.post("/api/Event", `{"id": "theirs", "type": "a", "data": 1}`).is(http.StatusAccepted)
	c.delete("/api/Scheme/other").is(http.StatusNoContent)
	c.otherScheme().get("/api/Event/theirs").refused(http.StatusNotFound)
}
