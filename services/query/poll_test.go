package query

import (
	"context"
	"net/http"
	"sync/atomic"
	"testing"

	"github.com/nats-io/nats.go/jetstream"
	"github.com/stretchr/testify/require"

	"github.com/hookline/hookline/events"
	"github.com/hookline/hookline/internal/app"
	"github.com/hookline/hookline/internal/destination/poll"
	"github.com/hookline/hookline/internal/payload"
	"github.com/hookline/hookline/internal/payload/payloadtest"
	"github.com/hookline/hookline/internal/quota"
	"github.com/hookline/hookline/internal/workqueue"
)

// answerPolls stands where the dispatchers would, with no message for anyone. It passes each ask on.
func (c client) answerPolls() <-chan poll.Ask {
	asks := make(chan poll.Ask, 100)
	for partition := range workqueue.Partitions {
		require.NoError(c.t, poll.Serve(c.t.Context(), c.service.cfg.Broker, partition, func(ask poll.Ask, answer func(poll.Answer)) {
			answer(poll.Answer{})
			asks <- ask
		}))
	}
	return asks
}

func TestPollsAreCheckedBeforeAnythingIsAcknowledged(t *testing.T) {
	c := start(t)
	asks := c.answerPolls()
	_, path := c.webhook(`{"url": "poll:", "uid": "Mine"}`)
	_, otherPath := c.webhook(`{"url": "poll:"}`)
	_, sentPath := c.webhook(`{"url": "https://example.com"}`)
	poller := c.token(events.ScopePoll)
	empty := poller.get("/api/Webhook/uid:Mine/Poll?WAIT=0&pagesize=7&cursor=").is(http.StatusOK)
	require.Contains(t, empty.body, `"messages":[]`)
	require.Equal(t, 7, (<-asks).PageSize)
	cursor := read[app.PollPage](empty).Cursor

	c.token(events.ScopeRead, events.ScopeManage).get(path+"/Poll").refused(http.StatusForbidden, `"poll"`)
	poller.get(path).refused(http.StatusForbidden, `"read"`)
	c.otherScheme().get(path + "/Poll").refused(http.StatusNotFound)
	poller.get(sentPath+"/Poll").refused(http.StatusConflict, `set its url to "poll:"`)
	poller.get(otherPath+"/Poll?cursor="+cursor).refused(http.StatusBadRequest, "cursor: was not given by this webhook")
	for query, detail := range map[string]string{
		"cursor=x" + cursor: "cursor:", "pageSize=1001": "pageSize:", "wait=soon": "wait:", "wait=-1s": "negative", "wait=301": "5m1s is over the limit of 5m",
	} {
		poller.get(path+"/Poll?"+query).refused(http.StatusBadRequest, detail)
	}
	c.patch(path, `{"status": "disabled"}`).is(http.StatusOK)
	poller.get(path+"/Poll").refused(http.StatusConflict, "disabled")
	require.Empty(t, asks)
}

func TestWaitingPollsLeaveRoomForANeighbourAndEndAtAStop(t *testing.T) {
	service, err := New(testConfig(t))
	require.NoError(t, err)
	service.server.room.polls = quota.New[holder](4, 1, 0)
	c := listen(t, service.Serve).as(adminToken).in(events.DefaultScheme)
	c.service = service
	asks := c.answerPolls()
	hook, path := c.webhook(`{"url": "poll:"}`)
	answers := make(chan answer, 2)
	wait := func(c client) {
		go func() { answers <- c.get(path + "/Poll?wait=5m") }()
		<-asks
	}
	revoked := read[createdToken](c.post("/api/Token", `{"name": "gone", "scopes": ["poll"]}`).is(http.StatusCreated))
	wait(c)
	wait(c.as(revoked.Text))
	c.get(path+"/Poll").refused(http.StatusTooManyRequests, "share of polls")
	neighbour := c.otherScheme()
	_, otherPath := neighbour.webhook(`{"url": "poll:"}`)
	neighbour.get(otherPath + "/Poll").is(http.StatusOK)
	<-asks

	// A token that was revoked while it waited gets no message.
	c.delete("/api/Token/" + revoked.ID.String()).is(http.StatusNoContent)
	stored, _ := service.cfg.Registry.Webhook(events.DefaultScheme, hook.ID)
	poll.Announce(service.cfg.Broker, stored.Key())
	(<-answers).refused(http.StatusUnauthorized)
	<-asks

	c.stop()
	require.Empty(t, read[app.PollPage]((<-answers).is(http.StatusOK)).Messages)
}

func TestAPollThatIsAskingAgainEndsEmptyAtAStop(t *testing.T) {
	service, err := New(testConfig(t))
	require.NoError(t, err)
	c := listen(t, service.Serve).as(adminToken).in(events.DefaultScheme)
	hook, path := c.webhook(`{"url": "poll:"}`)
	stored, _ := service.cfg.Registry.Webhook(events.DefaultScheme, hook.ID)
	asks := make(chan func(poll.Answer), 10)
	require.NoError(t, poll.Serve(t.Context(), service.cfg.Broker, workqueue.PartitionOf(stored.Key()), func(_ poll.Ask, answer func(poll.Answer)) { asks <- answer }))
	answers := make(chan answer, 1)
	go func() { answers <- c.get(path + "/Poll?wait=5m") }()
	(<-asks)(poll.Answer{})
	poll.Announce(service.cfg.Broker, stored.Key())
	<-asks

	c.stop()
	page := read[app.PollPage]((<-answers).is(http.StatusOK))
	require.Empty(t, page.Messages)
	require.NotEmpty(t, page.Cursor)
}

// lagging answers its first read as a replica does that has yet to get the message.
type lagging struct {
	jetstream.Stream
	asked atomic.Bool
}

func (s *lagging) GetMsg(ctx context.Context, sequence uint64, options ...jetstream.GetMsgOpt) (*jetstream.RawStreamMsg, error) {
	if !s.asked.Swap(true) {
		return nil, jetstream.ErrMsgNotFound
	}
	return s.Stream.GetMsg(ctx, sequence, options...)
}

func TestAPageHoldsASealedPayloadThatItsFirstReadMissed(t *testing.T) {
	var replica lagging
	c := start(t, func(cfg *Config) { replica.Stream, cfg.Broker.Payloads.Stream = cfg.Broker.Payloads.Stream, &replica })
	b := c.service.cfg.Broker
	otherCopy := payloadtest.New(t, b, c.service.cfg.Registry)
	draft := otherCopy.Seal(payload.Label{Event: payload.Event{Scheme: events.DefaultScheme, ID: "stored", Accepted: events.Now()}}, "1")
	require.NoError(t, otherCopy.Write(t.Context(), draft))
	messages := []poll.Message{{EventID: "stored", Sealed: draft.Sealed}, {EventID: "inline", Payload: "2"}}
	for partition := range workqueue.Partitions {
		require.NoError(t, poll.Serve(t.Context(), b, partition, func(_ poll.Ask, answer func(poll.Answer)) { answer(poll.Answer{Messages: messages}) }))
	}
	_, path := c.webhook(`{"url": "poll:"}`)

	page := read[app.PollPage](c.get(path + "/Poll").is(http.StatusOK))
	require.True(t, replica.asked.Load())
	require.Equal(t, []app.PollMessage{{EventID: "stored", Data: "1"}, {EventID: "inline", Data: "2"}}, page.Messages)
}

func TestAPolledWebhooksPagePromisesNoRequests(t *testing.T) {
	c := start(t, withConsole)
	browser := c.browser().signIn()
	for settings, want := range map[string]string{
		`{"url": "poll:"}`: "fetched and acknowledged it.",
		`{"url": "poll:", "status": "paused", "policy": {"window": "72h"}}`: "and expires after 72h.",
	} {
		hook, _ := c.webhook(settings)
		page := browser.get("/console/s/default/webhooks/" + hook.ID.String()).is(http.StatusOK).body
		require.Contains(t, page, want)
		for _, untrue := range []string{"Each attempt has", "Wait before it", "rotate the secret", "keeps running"} {
			require.NotContains(t, page, untrue)
		}
	}
}
