package notifier_test

import (
	"regexp"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/hookline/hookline/events"
	"github.com/hookline/hookline/internal/broker"
	"github.com/hookline/hookline/internal/registry"
	"github.com/hookline/hookline/services/notifier"
	"github.com/hookline/hookline/services/notifier/smtptest"
)

var digestCount = regexp.MustCompile(`([\d,]+) deliveries`)

// deliveries adds up the counts in the mails' subjects.
func deliveries(mails []smtptest.Mail) (total int) {
	for _, m := range mails {
		n := 1
		if match := digestCount.FindStringSubmatch(m.Subject); match != nil {
			n, _ = strconv.Atoi(strings.ReplaceAll(match[1], ",", ""))
		}
		total += n
	}
	return total
}

func TestOtherFactsSendNothing(t *testing.T) {
	r := newRig(t, smtptest.Config{}, 0)
	r.start()
	r.record(
		firstFailure(r.hook, func(a *events.DeliveryAttempted) { a.AutomaticAttempts = 2 }),
		firstFailure(r.hook, func(a *events.DeliveryAttempted) { a.Attempt.Trigger = events.Manual }),
		firstFailure(r.hook, func(a *events.DeliveryAttempted) { a.NextAttemptDate = time.Time{} }),
		exhaustion(r.hook, func(f *events.DeliveryFinished) { f.Status = events.Delivered }),
		exhaustion(r.hook, func(f *events.DeliveryFinished) { f.Status = events.Failed }),
		firstFailure(r.webhook("")),
	)
	require.NoError(t, r.registry.DeleteWebhook(t.Context(), registry.AdminActor, r.hook.SchemeID, r.webhook("a@shop.example").ID))
	assert.Empty(t, r.allMail())
}

func TestAnOperatorsWebhookGetsMailToo(t *testing.T) {
	r := newRig(t, smtptest.Config{}, 0)
	r.start()
	hook, err := r.registry.CreateWebhook(t.Context(), registry.AdminActor, events.ServerScope, events.NewID(), r.hook.Draft())
	require.NoError(t, err)
	r.record(firstFailure(hook))
	assert.Len(t, r.allMail(), 1)
}

func TestALargeOutageGivesAFewDigests(t *testing.T) {
	const total, interval = 20_000, 2 * time.Second
	r := newRig(t, smtptest.Config{}, interval)
	began := time.Now()
	r.start()
	for range total / 1000 {
		r.record(failures(r.hook, 1000)...)
	}
	r.eventually("every delivery counted", func() bool { return deliveries(r.smtp.Mails()) >= total })
	mails := r.allMail()
	assert.Equal(t, total, deliveries(mails))
	assert.LessOrEqual(t, len(mails), 1+int(time.Since(began)/interval))
	r.eventually("idle outboxes removed", func() bool { return len(r.outboxes()) == 0 })
}

func TestAnIntervalOfZeroSendsEachUpToABound(t *testing.T) {
	r := newRig(t, smtptest.Config{}, 0)
	r.smtp.SetDown(true)
	r.start()
	facts := failures(r.hook, 510)
	r.record(facts...)
	r.caughtUp()
	r.smtp.SetDown(false)
	mails := r.smtp.Wait(t, 500)
	for i, m := range mails[:499] {
		require.Contains(t, m.Body, facts[i].Subject)
	}
	assert.Equal(t, 11, deliveries(mails[499:]))
}

func TestMailWaitsOutAnOutageAndARestart(t *testing.T) {
	r := newRig(t, smtptest.Config{}, time.Hour)
	r.smtp.SetDown(true)
	stop := r.start()
	r.record(failures(r.hook, 3)...)
	r.caughtUp()
	r.eventually("a refused connection", func() bool { return r.smtp.Refused() > 0 })
	stop()
	require.NoError(t, r.broker.Log.Purge(t.Context()))

	r.record(failures(r.hook, 2)...)
	r.start()
	r.caughtUp()
	r.smtp.SetDown(false)
	r.smtp.Wait(t, 1)
	mails := r.allMail()
	assert.Len(t, mails, 1)
	assert.Equal(t, 5, deliveries(mails))
}

func TestACrashBeforeThePositionWasSavedCountsNothingTwice(t *testing.T) {
	r := newRig(t, smtptest.Config{}, time.Hour)
	stop := r.start()
	r.record(firstFailure(r.hook))
	r.smtp.Wait(t, 1)
	r.record(failures(r.hook, 4)...)
	r.caughtUp()
	stop()
	require.NoError(t, r.broker.SavePosition(t.Context(), broker.NotifierPosition, 0))

	stop = r.start()
	assert.Len(t, r.allMail(), 1, "the interval outlives a restart")
	stop()

	r.cfg.Interval = time.Millisecond
	r.start()
	assert.Equal(t, 4, deliveries(r.allMail()[2:]))
}

func TestWaitingMailFollowsItsWebhook(t *testing.T) {
	r := newRig(t, smtptest.Config{}, time.Hour)
	r.smtp.SetDown(true)
	stop := r.start()
	removed, silenced := r.webhook("removed@shop.example"), r.webhook("silenced@shop.example")
	r.record(firstFailure(removed), firstFailure(silenced), firstFailure(r.hook))
	r.caughtUp()
	require.NoError(t, r.registry.DeleteWebhook(t.Context(), registry.AdminActor, removed.SchemeID, removed.ID))
	for hook, email := range map[*registry.Webhook]string{r.hook: "new@shop.example", silenced: ""} {
		_, err := r.registry.UpdateWebhook(t.Context(), registry.AdminActor, hook.SchemeID, hook.ID, func(d *registry.Draft) error {
			d.Email = email
			return nil
		})
		require.NoError(t, err)
	}
	stop()
	r.smtp.SetDown(false)
	r.start()
	mails := r.allMail()
	require.Len(t, mails, 1)
	assert.Equal(t, "new@shop.example", mails[0].To)
	r.eventually("the outboxes of the two that sent", func() bool { return len(r.outboxes()) == 2 })
}

func TestThePositionPassesFactsThatItDoesNotRead(t *testing.T) {
	r := newRig(t, smtptest.Config{}, time.Hour)
	r.start()
	r.record(events.New(events.DefaultScheme, "e1", &events.EventUnmatched{EventType: "order.created"}))
	r.caughtUp()
}

func TestMailThatWasOffSaysNothingOfThePast(t *testing.T) {
	r := newRig(t, smtptest.Config{}, time.Hour)
	require.NoError(t, notifier.Off(t.Context(), r.broker))
	r.smtp.SetDown(true)
	stop := r.start()
	r.record(firstFailure(r.hook))
	r.caughtUp()
	stop()

	require.NoError(t, notifier.Off(t.Context(), r.broker))
	_, found, err := r.broker.Position(t.Context(), broker.NotifierPosition)
	require.NoError(t, err)
	assert.False(t, found)

	r.record(exhaustion(r.hook))
	r.smtp.SetDown(false)
	r.start()
	assert.Empty(t, r.allMail())
}
