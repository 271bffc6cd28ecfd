package dispatcher

import (
	"net/http"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/stretchr/testify/require"

	"github.com/hookline/hookline/events"
	"github.com/hookline/hookline/internal/broker"
	"github.com/hookline/hookline/internal/broker/brokertest"
	"github.com/hookline/hookline/internal/destination/poll"
	"github.com/hookline/hookline/internal/registry"
	"github.com/hookline/hookline/internal/workqueue"
	"github.com/hookline/hookline/policy"
)

// poller is a rig whose webhook can be polled. Its logs have the payloads 0, 1 and so on.
type poller struct {
	*rig
	client *poll.Client
	logs   []events.Fact
}

func newPoller(t *testing.T, schedule ...time.Duration) *poller {
	p := &poller{rig: newRig(t, schedule...)}
	p.connect()
	return p
}

func (p *poller) connect() {
	var err error
	p.client, err = poll.NewClient(p.Broker)
	require.NoError(p.t, err)
}

func (p *poller) setURL(url string) { p.change(func(d *registry.Draft) { d.URL = url }) }

func (p *poller) publish(count int) {
	for range count {
		p.logs = append(p.logs, logOf(p.hook, strconv.Itoa(len(p.logs))))
	}
	p.record(p.logs[len(p.logs)-count:]...)
}

// ask returns a page's payloads, with spaces between them, and its cursor.
func (p *poller) ask(cursor poll.Cursor, size int) (string, poll.Cursor) {
	p.t.Helper()
	answer, err := p.client.Ask(p.t.Context(), poll.Ask{Webhook: p.hook.Key(), Cursor: cursor, PageSize: size}, nil)
	require.NoError(p.t, err)
	var payloads []string
	for _, m := range answer.Messages {
		payloads = append(payloads, m.Payload)
	}
	return strings.Join(payloads, " "), answer.Cursor
}

func (p *poller) expect(cursor poll.Cursor, size int, want string) poll.Cursor {
	p.t.Helper()
	got, next := p.ask(cursor, size)
	require.Equal(p.t, want, got)
	return next
}

// first waits for a page that has messages, as the API does.
func (p *poller) first(size int) (string, poll.Cursor) {
	p.t.Helper()
	ready, stop := p.client.Watch(p.hook.Key())
	defer stop()
	for {
		if got, cursor := p.ask(poll.Cursor{}, size); got != "" {
			return got, cursor
		}
		select {
		case <-ready:
		case <-time.After(patient):
			require.FailNow(p.t, "no message was announced")
		}
	}
}

func (p *poller) requireStories(want ...string) {
	p.t.Helper()
	stories := p.stories()
	var got []string
	for _, log := range p.logs {
		got = append(got, strings.Join(stories[log.Subject], " "))
	}
	require.Equal(p.t, want, got)
}

func (p *poller) loseWorkQueue() { require.NoError(p.t, p.Broker.Retry.Purge(p.t.Context())) }

var none poll.Cursor

func TestACursorAcknowledgesItsPageAndNothingElse(t *testing.T) {
	p := newPoller(t)
	p.setURL(events.PollURL)
	p.start()
	p.publish(6)
	p.awaitQueued(6)
	two, four := p.expect(none, 2, "0 1"), p.expect(none, 4, "0 1 2 3")
	p.requireStories("", "", "", "", "", "")

	p.expect(two, 1, "2")
	p.expect(two, 1, "2")
	p.expect(four, 1, "4")
	rest := p.expect(two, 50, "4 5")
	p.requireStories("1 delivered", "1 delivered", "1 delivered", "1 delivered", "", "")

	// A manual retry joins the end, and a pause holds it back but takes the acknowledgment of what is out.
	p.record(p.retryOf(p.logs[1], 1, events.Delivered))
	p.awaitQueued(3)
	p.expect(none, 50, "4 5 1")
	p.setStatus(events.Paused)
	p.expect(rest, 50, "")
	p.setStatus(events.Active)
	p.expect(p.expect(rest, 50, "1"), 50, "")
	p.requireStories("1 delivered", "1 delivered 2", "1 delivered", "1 delivered", "1 delivered", "1 delivered")
	p.awaitIdle()
	require.Zero(t, p.arrived.Load())
}

func TestACursorOutlivesACrashAndTheWorkQueue(t *testing.T) {
	p := newPoller(t)
	p.setURL(events.PollURL)
	stop, _ := p.start()
	p.publish(6)
	p.awaitQueued(6)
	cursor := p.expect(none, 2, "0 1")
	stop(broker.ErrLeadLost)
	// The crash came after the record had one acknowledgment, and before the work queue did.
	p.record(p.attempted(p.logs[0], 1, http.StatusOK, time.Time{}), events.New(p.hook.SchemeID, p.logs[0].Subject,
		&events.DeliveryFinished{WebhookID: p.hook.ID, Status: events.Delivered}))

	stop, _ = p.start()
	p.expect(none, 2, "1")
	cursor = p.expect(cursor, 2, "2 3")
	stop(nil)
	p.loseWorkQueue()

	p.start()
	p.expect(cursor, 50, "4 5")
	p.requireStories("1 delivered", "1 delivered", "1 delivered", "1 delivered", "", "")
}

func TestACursorIsFoundBehindWhatACrashBroughtBack(t *testing.T) {
	p := newPoller(t)
	p.setURL(events.PollURL)
	stop, _ := p.start()
	p.publish(6)
	p.awaitQueued(6)
	cursor := p.expect(none, 5, "0 1 2 3 4")
	cursor[workqueue.First].Count = 2 // As if it were of the page that followed the first three.
	stop(broker.ErrLeadLost)
	for _, log := range p.logs[:3] {
		p.record(p.attempted(log, 1, http.StatusOK, time.Time{}), events.New(p.hook.SchemeID, log.Subject,
			&events.DeliveryFinished{WebhookID: p.hook.ID, Status: events.Delivered}))
	}

	p.start()
	p.expect(cursor, 50, "5")
	p.requireStories("1 delivered", "1 delivered", "1 delivered", "1 delivered", "1 delivered", "")
}

func TestACursorTakesNoOtherMessagesForItsOwnAfterARestore(t *testing.T) {
	p := newPoller(t)
	p.setURL(events.PollURL)
	p.start()
	p.publish(2)
	p.awaitQueued(2)
	cursor := p.expect(none, 2, "0 1")

	// The other record has the same last log at the same position, behind one that the poller has not seen.
	other := &poller{rig: rigOn(t, brokertest.New(t))}
	other.setURL(events.PollURL)
	other.connect()
	other.start()
	last := logOf(other.hook, "1")
	last.ID, last.Subject = p.logs[1].ID, p.logs[1].Subject
	other.record(logOf(other.hook, "unseen"), last)
	other.awaitQueued(2)
	other.expect(cursor, 2, "unseen 1")
}

func TestRetriesComeFirstOnceTheirWebhookIsPolled(t *testing.T) {
	for _, ordered := range []bool{false, true} {
		t.Run("ordered "+strconv.FormatBool(ordered), func(t *testing.T) {
			p := newPoller(t, time.Hour)
			p.change(func(d *registry.Draft) { d.Ordered = ordered })
			p.status.Store(http.StatusServiceUnavailable)
			p.start()
			p.publish(5)
			require.Eventually(t, func() bool { return p.story(p.logs[0]) != nil }, patient, often)
			p.awaitQueued(5)
			p.setURL(events.PollURL)
			p.publish(1)
			got, cursor := p.first(2)
			require.Equal(t, "0 1", got)
			p.awaitQueued(6)
			p.expect(p.expect(cursor, 50, "2 3 4 5"), 50, "")
			require.Equal(t, []string{"1", "2", "delivered"}, p.story(p.logs[0]))
			p.awaitIdle()
		})
	}
}

func TestABacklogGoesToAPollerAndBackToAURL(t *testing.T) {
	p := newPoller(t, time.Hour)
	p.change(func(d *registry.Draft) { d.Ordered, d.Status = true, events.Paused })
	p.start()
	p.publish(6)
	p.awaitQueued(6)
	// One is in flight when the URL changes, and the next is in memory.
	p.gate.Lock()
	p.status.Store(http.StatusServiceUnavailable)
	p.setStatus(events.Active)
	require.Eventually(t, func() bool { return p.arrived.Load() == 1 }, patient, often)
	p.setURL(events.PollURL)
	p.expect(none, 50, "")
	p.gate.Unlock()
	got, cursor := p.first(3)
	require.Equal(t, "0 1 2", got)
	cursor = p.expect(cursor, 2, "3 4")

	p.status.Store(http.StatusOK)
	p.setURL(p.hook.URL)
	p.awaitIdle()
	p.expect(cursor, 50, "")
	p.requireStories("1 2 delivered", "1 delivered", "1 delivered", "1 delivered", "1 delivered", "1 delivered")
	require.EqualValues(t, 4, p.arrived.Load())
}

func TestAPageOfLargeMessagesEndsEarly(t *testing.T) {
	t.Parallel()
	p := &poller{rig: rigOn(t, brokertest.Connect(t, brokertest.Server(t, server.Options{MaxPayload: 128 << 10})))}
	p.connect()
	p.setURL(events.PollURL)
	p.start()
	large := strings.Repeat("1", poll.AnswerBytes(p.Broker)*2/5)
	p.record(logOf(p.hook, large), logOf(p.hook, large), logOf(p.hook, large))
	p.awaitQueued(3)
	got, cursor := p.ask(none, 50)
	require.Len(t, strings.Fields(got), 2)
	got, _ = p.ask(cursor, 50)
	require.Len(t, strings.Fields(got), 1)
}

func TestMessagesExpireOnlyByTheirPolicysWindow(t *testing.T) {
	p := newPoller(t, 100*time.Millisecond)
	setWindow := func(window time.Duration) {
		p.change(func(d *registry.Draft) { d.URL, d.Policy.Window = events.PollURL, policy.Duration(window) })
		p.hook, _ = p.Registry.Webhook(p.hook.SchemeID, p.hook.ID)
	}
	setWindow(200 * time.Millisecond)
	p.publish(3)
	setWindow(time.Hour)
	p.publish(1)
	p.start()
	require.Eventually(t, func() bool {
		hook, _ := p.Registry.Webhook(p.hook.SchemeID, p.hook.ID)
		return hook.FailingSince != nil && slices.Contains(p.story(p.logs[2]), "exhausted")
	}, patient, often)
	p.awaitQueued(1)
	p.expect(p.expect(none, 50, "3"), 50, "")
	p.requireStories("1 exhausted", "1 exhausted", "1 exhausted", "1 delivered")
	letters, err := p.Broker.Dead.State(t.Context())
	require.NoError(t, err)
	require.EqualValues(t, 3, letters.Msgs)
	require.Eventually(t, func() bool {
		hook, _ := p.Registry.Webhook(p.hook.SchemeID, p.hook.ID)
		return hook.FailingSince == nil
	}, patient, often)
}
