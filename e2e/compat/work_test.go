package compat_test

import (
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/hookline/hookline/e2e/harness"
	"github.com/hookline/hookline/events"
)

// work is one of each kind of waiting work, which one version leaves and the next must finish.
type work struct {
	t *testing.T
	// all has every webhook, and the fields those that are treated apart.
	all                                             []*flow
	healthy, ordered, paused, pausedOrdered, manual *flow
}

// flow is a webhook with its own type of event, whose payloads are 0, 1, 2 and so on.
type flow struct {
	name string
	// Only the first leading events get these answers, and the rest succeed at once.
	answers []int
	leading int
	// made is the number of attempts that each of those has before the upgrade, and wait what must follow the last.
	made int
	wait time.Duration

	hook      harness.Webhook
	receiver  *harness.Receiver
	published int
}

// publishWork makes the webhooks and their events. Retries sleep for wait, which should outlast the upgrade.
func publishWork(t *testing.T, c *harness.Client, wait time.Duration) *work {
	w := &work{t: t}
	add := func(f flow, count int, fields object) *flow {
		f.receiver = harness.NewReceiver(t, f.script())
		fields["eventTypes"] = []string{f.name}
		f.hook = c.AddWebhook(f.receiver.URL, fields)
		f.publish(c, count)
		w.all = append(w.all, &f)
		return &f
	}
	schedule := func(waits ...string) object { return object{"schedule": append([]string{}, waits...)} }
	const soon = "100ms"
	long := wait.String()

	w.healthy = add(flow{name: "healthy", answers: []int{200}, leading: 5, made: 1}, 5, object{})
	add(flow{name: "recovered", answers: []int{500, 200}, leading: 3, made: 2}, 3, object{"policy": schedule(soon, soon)})
	add(flow{name: "exhausted", answers: []int{500, 500}, leading: 3, made: 2}, 3, object{"policy": schedule(soon)})
	add(flow{name: "failed-once", answers: []int{500, 500, 200}, leading: 5, made: 1, wait: wait}, 5, object{"policy": schedule(long, soon)})
	add(flow{name: "failed-twice", answers: []int{500, 500, 500, 500}, leading: 5, made: 2, wait: wait}, 5, object{"policy": schedule(soon, long, soon)})
	w.ordered = add(flow{name: "ordered", answers: []int{500, 200}, leading: 1, made: 1, wait: wait}, 20, object{"ordered": true, "policy": schedule(long)})
	w.paused = add(flow{name: "paused"}, 20, object{"status": "paused"})
	w.pausedOrdered = add(flow{name: "paused-ordered"}, 20, object{"status": "paused", "ordered": true})
	w.manual = add(flow{name: "manual", answers: []int{500, 200}, leading: 1, made: 1}, 1, object{"policy": schedule()})
	w.awaitFanOut(c)
	return w
}

// publishMore puts events behind each backlog, and gives the healthy webhook some.
func (w *work) publishMore(c *harness.Client) {
	for _, f := range []*flow{w.healthy, w.ordered, w.paused, w.pausedOrdered} {
		f.publish(c, 5)
	}
}

func (w *work) awaitFanOut(c *harness.Client) {
	for _, f := range w.all {
		c.AwaitLogs(f.published, f.filter())
	}
}

// awaitAttempts lets a dispatcher make the attempts that come before the upgrade, and then queues the manual retry.
func (w *work) awaitAttempts(c *harness.Client) {
	for _, f := range w.all {
		harness.Until(w.t, "the early attempts of "+f.name, func() bool {
			return !slices.ContainsFunc(c.Logs(f.filter()), func(log events.Log) bool { return len(log.WebhookAttempts) < f.madeBefore(log.Data) })
		})
	}
	exhausted := c.AwaitLogs(1, w.manual.filter()+",status==exhausted")[0]
	c.Change(w.manual.hook, object{"status": "paused"})
	c.Retry(exhausted.ID)
}

// requireFinished resumes what is paused, and holds every delivery to what it would have been without an upgrade.
func (w *work) requireFinished(c *harness.Client) {
	w.publishMore(c)
	require.Len(w.t, w.manual.receiver.Requests(), 1, "the pause holds")
	require.Empty(w.t, slices.Concat(w.paused.receiver.Requests(), w.pausedOrdered.receiver.Requests()), "the pause holds")
	for _, f := range []*flow{w.paused, w.pausedOrdered, w.manual} {
		c.Change(f.hook, object{"status": "active"})
	}
	manual := c.AwaitLogs(1, w.manual.filter()+",status==delivered")[0]
	require.Equal(w.t, events.Manual, manual.WebhookAttempts[len(manual.WebhookAttempts)-1].Trigger)
	for _, f := range w.all {
		c.AwaitLogs(f.published, f.filter()+",inProgress==false")
	}
	for _, f := range w.all {
		logs := c.Logs(f.filter())
		require.Len(w.t, logs, f.published, "%s: one log for each event", f.name)
		for _, log := range logs {
			f.requireAttempts(w.t, log)
		}
		if f.hook.Ordered {
			f.requireOrder(w.t)
		}
	}
}

func (f *flow) filter() string { return "webhookId==" + f.hook.ID.String() }

func (f *flow) publish(c *harness.Client, count int) {
	c.PublishMany(f.name, f.published, count)
	f.published += count
}

func (f *flow) leads(payload string) bool {
	n, err := strconv.Atoi(payload)
	return err == nil && n < f.leading
}

func (f *flow) answersTo(payload string) []int {
	if f.leads(payload) {
		return f.answers
	}
	return []int{200}
}

func (f *flow) madeBefore(payload string) int {
	if f.leads(payload) {
		return f.made
	}
	return 0
}

func (f *flow) script() harness.Script {
	return func(w http.ResponseWriter, r harness.Request) { harness.ByAttempt(f.answersTo(r.Body)...)(w, r) }
}

// requireAttempts checks a log against what the receiver saw of it. A kill may repeat an attempt that was not yet recorded.
func (f *flow) requireAttempts(t *testing.T, log events.Log) {
	what, made := fmt.Sprintf("event %s of %s", log.Data, f.name), f.madeBefore(log.Data)
	var answers, recorded, sent []int
	for _, attempt := range log.WebhookAttempts {
		require.NotNil(t, attempt.StatusCode, "%s: %s", what, attempt.ReasonPhrase)
		answers, recorded = append(answers, *attempt.StatusCode), append(recorded, attempt.Number)
	}
	require.Equal(t, f.answersTo(log.Data), answers, what)
	for _, r := range f.receiver.Requests() {
		if r.Body != log.Data {
			continue
		}
		sent = append(sent, r.Attempt())
		require.Equal(t, log.ID.String(), r.ID(), what)
		if r.Attempt() <= made {
			require.Equal(t, r.Attempt(), r.Nth, "%s: an attempt from before the upgrade was made again", what)
		} else if made > 0 {
			require.GreaterOrEqual(t, r.At.Sub(log.WebhookAttempts[made-1].CreatedDate), f.wait, "%s came early", what)
		}
	}
	require.Equal(t, recorded, slices.Compact(sent), "%s: the count goes on", what)
}

func (f *flow) requireOrder(t *testing.T) {
	var want, got []string
	for n := range f.published {
		want = append(want, strconv.Itoa(n))
	}
	for _, r := range f.receiver.Requests() {
		got = append(got, r.Body)
	}
	require.Equal(t, want, slices.Compact(got), "the order of %s", f.name)
}
