package query

import (
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/hookline/hookline/events"
	"github.com/hookline/hookline/internal/quota"
)

// startImpatient is start with a console, and with bodies that are refused at once rather than wait for room.
func startImpatient(t *testing.T) (client, *quota.Pool[holder]) {
	cfg := testConfig(t)
	withConsole(&cfg)
	service, err := New(cfg)
	require.NoError(t, err)
	service.server.room.bodies = quota.New[holder](bodyRoom, 2, 0)
	service.server.room.smallBodies = quota.New[holder](smallBodyRoom, 2, 0)
	c := listen(t, service.Serve)
	c.service = service
	return c.as(adminToken).in(events.DefaultScheme), service.server.room.bodies
}

// fill takes all of a share, and returns how much that is.
func fill(t *testing.T, bodies *quota.Pool[holder], who holder) (taken int) {
	for bodies.Take(t.Context(), who, prefetched) == nil {
		taken += prefetched
	}
	return taken
}

func TestEveryBodyCountsAgainstItsSchemesShare(t *testing.T) {
	c, bodies := startImpatient(t)
	other := c.otherScheme()
	whole := fill(t, bodies, holder{scheme: "measure"})
	bodies.Release(holder{scheme: "measure"}, whole)
	large := fmt.Sprintf("%*s", 2*smallBody+1, `{"type"`) // Cut short, which every route refuses.

	for _, r := range c.service.routes() {
		if r.handler.in == nil {
			continue
		}
		who := holder{scheme: events.DefaultScheme}
		if !r.access.InScheme {
			who.scheme = events.AllSchemes
		}
		path, taken := pathParameter.ReplaceAllString(r.path, "x"), fill(t, bodies, who)
		require.Equal(t, whole, taken, "an earlier request kept some room")
		c.do(r.method, path, large).refused(http.StatusTooManyRequests, "share")
		c.send(r.method, path, io.MultiReader(strings.NewReader(large))).refused(http.StatusTooManyRequests, "share")
		c.do(r.method, path, large[smallBody+1:]).is(http.StatusBadRequest)
		if r.access.InScheme {
			other.do(r.method, path, large).is(http.StatusBadRequest)
			other.send(r.method, path, io.MultiReader(strings.NewReader(large))).is(http.StatusBadRequest)
		}
		bodies.Release(who, taken)
	}
}

func TestASchemeWithBothSharesFullLeavesRoomForAnothersBatch(t *testing.T) {
	c, _ := startImpatient(t)
	other, room, who := c.otherScheme(), c.service.server.room, holder{scheme: events.DefaultScheme}
	fill(t, room.forBody(smallBody), who)
	// A share is largest when its last body is.
	for range 2 {
		require.NoError(t, room.forBody(maxBatchBytes).Take(t.Context(), who, maxBatchBytes))
	}
	batch := `[{"type": "a", "data": "` + strings.Repeat("a", prefetched) + `"}]`
	for _, chunks := range []bool{false, true} {
		publish := func(c client) answer {
			if chunks {
				return c.send(http.MethodPost, "/api/Event/Batch", io.MultiReader(strings.NewReader(batch)))
			}
			return c.do(http.MethodPost, "/api/Event/Batch", batch)
		}
		publish(c).refused(http.StatusTooManyRequests, "share")
		publish(other).is(http.StatusAccepted)
	}
}

func TestAFormCountsAgainstTheShareOfItsSender(t *testing.T) {
	c, bodies := startImpatient(t)
	token := c.token(events.ScopeRead, events.ScopeManage).header.Get("Authorization")
	padding := "&padding=" + strings.Repeat("a", 2*smallBody)
	// Its call to the API is over what fasthttp prefetches too.
	form := "url=https://shop.example/&headers=X-A:" + strings.Repeat("a", prefetched) + padding

	fill(t, bodies, holder{})
	fill(t, c.service.server.room.smallBodies, holder{})
	stranger := c.browser()
	stranger.post("/console/signin", "token=x"+padding).refused(http.StatusTooManyRequests)
	cookie, _, _ := strings.Cut(stranger.post("/console/signin", "token="+token).is(http.StatusSeeOther).header.Get("Set-Cookie"), ";")
	visitor := stranger.with("Cookie", cookie)

	fill(t, c.service.server.room.smallBodies, holder{scheme: events.DefaultScheme})
	visitor.post("/console/s/default/webhooks/new", form).is(http.StatusSeeOther)
	fill(t, bodies, holder{scheme: events.DefaultScheme})
	visitor.post("/console/s/default/webhooks/new", form).refused(http.StatusTooManyRequests)
}
