package registry_test

import (
	"encoding/json"
	"errors"
	"strconv"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/google/uuid"
	"github.com/nats-io/nats.go/jetstream"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/hookline/hookline/events"
	"github.com/hookline/hookline/internal/broker"
	"github.com/hookline/hookline/internal/registry"
)

// closeRecord makes the record take nothing, until the returned function is called.
func (r *rig) closeRecord() (reopen func()) {
	config := r.broker.Log.CachedInfo().Config
	update := func(subjects ...string) {
		changed := config
		changed.Subjects = subjects
		_, err := r.broker.JS.UpdateStream(r.t.Context(), changed)
		require.NoError(r.t, err)
	}
	update("elsewhere")
	return func() { update(config.Subjects...) }
}

// unrecorded makes a change while the record takes nothing, which leaves the bucket as a crash would.
func (r *rig) unrecorded(change func() error) {
	defer r.closeRecord()()
	require.Error(r.t, change())
}

func TestAChangeThatACrashLeftUnrecordedIsRecordedOnceAtTheNextStart(t *testing.T) {
	r := newRig(t)
	hook := r.create(draft())
	r.unrecorded(func() error { return r.DeleteWebhook(t.Context(), "someone", "default", hook.ID) })
	r.Close()
	require.Equal(t, "webhook.created", types(r.news()))

	open(t, r.broker).Close()
	require.Empty(t, open(t, r.broker).Webhooks("default"))
	facts := r.news()
	require.Equal(t, "webhook.deleted", types(facts))
	require.Equal(t, "someone", facts[0].Actor)
}

func TestAStartDoesNotDependOnRecordingAChangeThatWasLeft(t *testing.T) {
	r := newRig(t)
	r.unrecorded(func() error {
		err := r.SetRetention(t.Context(), admin, "24h")
		r.Close()
		open(t, r.broker)
		return err
	})
	require.Eventually(t, func() bool { return types(r.news()) == "setting.changed" }, time.Minute, 50*time.Millisecond)
}

func TestAChangeWaitsWhileAnotherCopyRecordsItsFact(t *testing.T) {
	r := newRig(t)
	subject := r.broker.Log.CachedInfo().Config.Subjects[0]
	reopen := r.closeRecord()
	leader, err := r.broker.Conn.SubscribeSync(subject)
	require.NoError(t, err)
	changed := make(chan error)
	go func() { changed <- r.SetRetention(t.Context(), admin, "24h") }()

	// A replicated stream says this until the other copy's message is committed.
	write, err := leader.NextMsg(time.Minute)
	require.NoError(t, err)
	require.NoError(t, leader.Unsubscribe())
	reopen()
	require.NoError(t, write.Respond([]byte(`{"error": {"code": 409, "err_code": 10158, "description": "duplicate message id is in process"}}`)))
	require.NoError(t, <-changed)
	require.Equal(t, "setting.changed", types(r.news()))
}

func TestTheNextChangeRecordsAnUnrecordedOneFirst(t *testing.T) {
	r := newRig(t)
	r.unrecorded(func() error { return r.SetRetention(t.Context(), admin, "24h") })
	require.NoError(t, r.SetRetention(t.Context(), admin, "48h"))
	var values []string
	for _, f := range r.news() {
		values = append(values, f.Data.(*events.SettingChanged).Value)
	}
	require.Equal(t, []string{"24h", "48h"}, values)
}

func TestConcurrentChangesAllCountAndAreRecordedInOrder(t *testing.T) {
	first, second := newCopies(t)
	hook := first.create(draft())
	first.news()
	var all sync.WaitGroup
	for i := range 16 {
		all.Go(func() {
			_, err := []*rig{first, second}[i%2].tryUpdate(hook.ID, func(d *registry.Draft) { d.EventTypes = append(d.EventTypes, strconv.Itoa(i)) })
			assert.NoError(t, err)
		})
	}
	all.Wait()

	facts := first.news()
	require.Len(t, facts, 16)
	for i, f := range facts {
		require.Len(t, f.Data.(*events.WebhookUpdated).Webhook.EventTypes, i+1)
	}
}

func TestOneOfConcurrentCreationsWinsEvenWhereTheIDWasUsedBefore(t *testing.T) {
	first, second := newCopies(t)
	id := uuid.New()
	for range 3 {
		var created atomic.Int32
		var all sync.WaitGroup
		for i := range 8 {
			all.Go(func() {
				_, err := []*rig{first, second}[i%2].CreateWebhook(t.Context(), admin, "default", id, draft())
				if !errors.Is(err, registry.ErrExists) && assert.NoError(t, err) {
					created.Add(1)
				}
			})
		}
		all.Wait()
		require.EqualValues(t, 1, created.Load())
		require.NoError(t, first.DeleteWebhook(t.Context(), admin, "default", id))
		require.Equal(t, "webhook.created webhook.deleted", types(first.news()))
	}
}

func TestAnEntryKeepsItsWholePolicyThroughAChangeThatDoesNotReadIt(t *testing.T) {
	r := newRig(t)
	hook := r.create(draft())
	require.NoError(t, r.ReportHealth(t.Context(), hook.Key(), registry.Health{Created: hook.CreatedDate, Failures: 1, Since: events.Now()}))
	stored, err := r.broker.Config.Get(t.Context(), hook.Key().String())
	require.NoError(t, err)
	var plain struct{ Webhook events.Webhook }
	require.NoError(t, json.Unmarshal(stored.Value(), &plain))
	require.Equal(t, r.current(hook.ID).Webhook, plain.Webhook)

	r.Close()
	require.NoError(t, r.broker.ConfigStream.Purge(t.Context(), jetstream.WithPurgeSubject(broker.ConfigSubjectPrefix+"policy.*")))
	require.Equal(t, plain.Webhook, open(t, r.broker).current(hook.ID).Webhook, "without the policy's own key")
}
