package delivery_test

import (
	"maps"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/google/uuid"
	"github.com/stretchr/testify/require"

	"github.com/hookline/hookline/events"
	"github.com/hookline/hookline/internal/delivery"
	"github.com/hookline/hookline/policy"
)

// world is a dispatcher with nothing around it: a record, a clock, and a receiver that answers by chance.
type world struct {
	*testing.T
	random *rand.Rand
	now    time.Time
	rules  policy.Policy
	hook   events.Webhook
	// crashes is how many are still to come.
	crashes int

	// The record, the dead letters and the checkpoint outlast a crash.
	record     []events.Fact
	letters    map[string]bool
	checkpoint struct {
		position int
		owed     []*delivery.Delivery
		states   map[uuid.UUID]delivery.State
	}

	owed   []*delivery.Delivery
	states map[uuid.UUID]delivery.State
	// sent counts the requests that were made, and cutOff those among them that a crash kept from the record.
	sent, cutOff int
}

func newWorld(t *testing.T, seed uint64) *world {
	random := rand.New(rand.NewPCG(seed, 0))
	w := &world{
		T: t, random: random, now: start, rules: waits(), crashes: random.IntN(30),
		hook: events.Webhook{ID: uuid.UUID{1}, Status: events.Active}, letters: map[string]bool{}, states: map[uuid.UUID]delivery.State{},
	}
	for range random.IntN(4) {
		w.rules.Schedule = append(w.rules.Schedule, policy.Duration(time.Duration(1+random.IntN(20))*time.Second))
	}
	w.rules.Jitter.Share, w.rules.Window = random.Float64()/2, policy.Duration(time.Duration(random.IntN(3)*20)*time.Second)
	w.rules.OnExhausted = []policy.OnExhausted{policy.Retain, policy.DeadLetter, policy.Discard}[random.IntN(3)]
	return w
}

// crashed decides whether the process dies before its next action.
func (w *world) crashed() bool {
	if w.crashes == 0 || w.random.IntN(6) != 0 {
		return false
	}
	w.crashes--
	return true
}

func (w *world) request(fact events.Fact) {
	w.now = w.now.Add(time.Millisecond)
	fact.Time = w.now
	d, err := delivery.Of(fact)
	require.NoError(w, err)
	w.record, w.owed = append(w.record, fact), append(w.owed, d)
}

func (w *world) retryByHand() {
	if logs := w.logs(); len(logs) > 0 && w.hook.Status != events.Disabled {
		log := logs[w.random.IntN(len(logs))]
		w.request(events.New("acme", log.ID.String(), &events.DeliveryRetryRequested{
			Request: w.hook.Request("e", "t", "1"), Attempts: len(log.WebhookAttempts), Status: log.Status,
		}))
	}
}

func (w *world) logs() (all []events.Log) {
	for _, fact := range w.record {
		if _, ok := fact.Data.(*events.DeliveryRequested); ok {
			log, _ := events.Fold(w.factsOf(fact.Subject))
			all = append(all, log)
		}
	}
	return all
}

func (w *world) factsOf(log string) []events.Fact {
	return slices.DeleteFunc(slices.Clone(w.record), func(f events.Fact) bool { return f.Subject != log })
}

func (w *world) setStatus(status events.WebhookStatus) {
	w.now, w.hook.Status = w.now.Add(time.Millisecond), status
	w.record = append(w.record, events.Fact{Time: w.now, Scheme: "acme", Data: &events.WebhookUpdated{Webhook: w.hook}})
	// As the dispatcher does, end at once what waits for a disabled webhook.
	for status == events.Disabled && len(w.owed) > 0 {
		w.step(w.owed[0])
	}
}

// step runs one delivery until it waits or ends, or the process dies: which it can between any two commands, or facts of one.
func (w *world) step(d *delivery.Delivery) {
	in := delivery.Input{Delivery: d, Policy: &w.rules, Slot: w.random.IntN(4) > 0, Webhook: map[events.WebhookStatus]delivery.Standing{
		events.Paused: delivery.Paused, events.Disabled: delivery.Disabled,
	}[w.hook.Status]}
	state, commands := delivery.Step(w.states[d.LogID], in, w.now)
	unrecorded := 0
	if commands[0].Action == delivery.Send {
		require.True(w, in.Slot && w.hook.Status == events.Active)
		in.Result = answer(state, d, w.now, []int{200, 404, 500, 500, 500, 0}[w.random.IntN(6)])
		in.Result.Draw, unrecorded = w.random.Float64(), 1
		w.sent, w.now = w.sent+1, w.now.Add(time.Second)
		state, commands = delivery.Step(state, in, w.now)
	}
	for i, command := range commands {
		require.Equal(w, i == len(commands)-1, command.Action >= delivery.Send, "only the last command hands the delivery on")
		for n := 0; n == 0 || n < len(command.Facts); n++ {
			if w.crashed() {
				w.cutOff += unrecorded
				w.recover()
				return
			}
			switch command.Action {
			case delivery.Record:
				w.record, unrecorded = append(w.record, command.Facts[n]), 0
			case delivery.DeadLetter:
				w.letters[command.Facts[0].Subject] = true
			case delivery.Finish:
				w.owed = slices.DeleteFunc(w.owed, func(other *delivery.Delivery) bool { return other == d })
			}
		}
	}
	w.states[d.LogID] = state
}

func (w *world) saveCheckpoint() {
	w.checkpoint.position, w.checkpoint.owed, w.checkpoint.states = len(w.record), slices.Clone(w.owed), maps.Clone(w.states)
}

// recover replays from the checkpoint, or the whole record as after a power cut.
func (w *world) recover() {
	whole, after := w.random.IntN(3) == 0, 0
	if w.owed, w.states = nil, map[uuid.UUID]delivery.State{}; !whole {
		after, w.owed = w.checkpoint.position, slices.Clone(w.checkpoint.owed)
		maps.Copy(w.states, w.checkpoint.states)
	}
	replay := delivery.NewReplay(whole)
	for i := after; i < len(w.record); i++ {
		if d, err := delivery.Of(w.record[i]); err == nil {
			replay.Request(d, delivery.Place{Position: uint64(i + 1), Origin: uint64(i + 1)})
		} else {
			replay.Apply(w.record[i])
		}
	}
	for _, change := range replay.Changes() {
		w.states[change.LogID] = w.states[change.LogID].Merge(change.State)
	}
	for _, open := range replay.Open() {
		d, _ := delivery.Of(w.record[open.Position-1])
		if w.owed = append(w.owed, d); open.State != nil {
			w.states[d.LogID] = w.states[d.LogID].Merge(*open.State)
		}
	}
	w.saveCheckpoint()
}

func (w *world) run() {
	for range 120 {
		switch n := w.random.IntN(100); {
		case n < 10:
			w.request(events.NewLog("acme", w.hook.Request("e", "t", "1")))
		case n < 15:
			w.retryByHand()
		case n < 20:
			w.setStatus([]events.WebhookStatus{events.Active, events.Active, events.Active, events.Paused, events.Disabled}[w.random.IntN(5)])
		case n < 25:
			w.saveCheckpoint()
		case n < 40:
			w.now = w.now.Add(time.Duration(w.random.IntN(8000)) * time.Millisecond)
		case len(w.owed) > 0:
			w.step(w.owed[w.random.IntN(len(w.owed))])
		}
	}
	w.setStatus(events.Active)
	for steps := 0; len(w.owed) > 0; steps++ {
		require.Less(w, steps, 10_000, "a delivery never ends")
		w.now = w.now.Add(time.Second)
		w.step(w.owed[w.random.IntN(len(w.owed))])
	}
}

// check reads the record alone, and owes nothing to the state.
func (w *world) check() {
	recorded, answered := 0, map[uuid.UUID]bool{}
	for _, log := range w.logs() {
		require.False(w, log.InProgress, "log %s stays open", log.ID)
		var last *events.DeliveryAttempted
		var first time.Time
		over, endings := false, 0
		for _, fact := range w.factsOf(log.ID.String()) {
			switch data := fact.Data.(type) {
			case *events.DeliveryAttempted:
				if recorded++; data.Attempt.Trigger == events.Manual {
					require.False(w, answered[data.RequestID], "a recorded manual attempt was made again")
					answered[data.RequestID], over = true, over || data.Attempt.IsSuccessful
					continue
				}
				require.False(w, over, "an automatic attempt followed the end")
				if began := data.Attempt.CreatedDate; last == nil {
					require.Equal(w, 1, data.AutomaticAttempts)
					first = began
				} else {
					require.Equal(w, last.AutomaticAttempts+1, data.AutomaticAttempts)
					require.False(w, began.Before(last.NextAttemptDate), "a retry came early")
					require.True(w, w.rules.Window == 0 || began.Sub(first) <= w.rules.Window.Std(), "a retry came after the window")
				}
				require.LessOrEqual(w, data.AutomaticAttempts, w.rules.MaxAttempts())
				last, over = data, data.NextAttemptDate.IsZero()
			case *events.DeliveryFinished:
				if over = true; data.Status != events.Delivered {
					endings++
				}
				if w.rules.OnExhausted == policy.DeadLetter && (data.Status == events.Failed || data.Status == events.Exhausted) {
					require.True(w, w.letters[fact.Subject], "a dead letter was lost")
				}
			}
		}
		require.LessOrEqual(w, endings, 1, "a log ended twice")
	}
	require.Equal(w, w.sent, recorded+w.cutOff, "only an attempt that a crash cut off is missing from the record")

	// A manual retry may go unanswered only if the webhook was disabled after it.
	for i, fact := range w.record {
		if _, ok := fact.Data.(*events.DeliveryRetryRequested); ok && !answered[fact.ID] {
			require.True(w, slices.ContainsFunc(w.record[i:], func(later events.Fact) bool {
				updated, ok := later.Data.(*events.WebhookUpdated)
				return ok && updated.Webhook.Status == events.Disabled
			}), "a manual retry was lost")
		}
	}
}

func TestACrashBetweenAnyTwoCommandsBreaksNoPromise(t *testing.T) {
	cutOff := 0
	for seed := range uint64(1000) {
		w := newWorld(t, seed)
		func() {
			defer func() {
				if t.Failed() {
					t.Log("seed", seed)
				}
			}()
			w.run()
			w.check()
		}()
		cutOff += w.cutOff
	}
	require.Greater(t, cutOff, 1000, "too few crashes met an attempt")
}
