package audit

import (
	"bytes"
	"crypto/sha256"
	"fmt"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/google/uuid"
	"github.com/stretchr/testify/require"

	"github.com/hookline/hookline/events"
	"github.com/hookline/hookline/internal/registry"
	"github.com/hookline/hookline/internal/registry/registrytest"
	"github.com/hookline/hookline/internal/vault"
)

func (r *rig) exporter() Exporter {
	return Exporter{Record: r.Record, Registry: registrytest.New(r.t, r.Broker), Key: testKey}
}

// export continues the file after, unless that is nil.
func export(t *testing.T, e Exporter, s Selection, after []byte) []byte {
	request := ExportRequest{Selection: s}
	if after != nil {
		earlier, err := Inspect(File{"earlier", bytes.NewReader(after)})
		require.NoError(t, err)
		request.After, err = ParseLink(earlier.Link().Token())
		require.NoError(t, err)
	}
	var file bytes.Buffer
	require.NoError(t, e.Export(t.Context(), &file, request))
	return file.Bytes()
}

func TestAChainHoldsEachFactOnce(t *testing.T) {
	r := newRig(t)
	e := r.exporter()
	hook := registrytest.Webhook(t, e.Registry, registry.Draft{URL: "https://shop.example/", Policy: rules(t, "")})
	_, a := delivery(t, "e", hook.ID)
	event := Selection{Scheme: "default", EventID: "e"}
	atFirst := Selection{Scheme: "default", EventID: "e", Until: epoch}

	r.store(a[0], a[2])
	first := export(t, e, atFirst, nil)
	r.store(a[1]) // It is dated before the first file's end, and stored after it.
	next := export(t, e, event, first)
	r.carry(a[:3]...)
	r.purgeThrough(a[1])
	r.store(a[3])
	last := export(t, e, event, next)

	whole := check(t, first, next, last)
	require.True(t, whole.Passed(), "%+v", whole)
	require.Equal(t, []int{4, 1, 2, 0}, []int{whole.Facts, whole.Logs, whole.Attempts, whole.PartialLogs})
	require.NotContains(t, string(first), "webhook.created", "the policy comes without the webhook's facts")

	tail := check(t, next, last)
	require.True(t, tail.Passed())
	require.Equal(t, 1, tail.PartialLogs)
	require.Contains(t, tail.Notes[0], "was not given")

	require.ErrorContains(t, check(t, first, last).Damage, "b, line 1: the file does not continue a")
	require.ErrorContains(t, check(t, next, first).Damage, "does not continue")
	require.ErrorContains(t, check(t, first, export(t, e, everything, first)).Damage, "selects other facts")

	link := whole.Exports[0].Link()
	require.ErrorIs(t, newRig(t).exporter().Export(t.Context(), new(bytes.Buffer), ExportRequest{Selection: event, After: &link}), ErrOtherRecord)
}

func TestAChainSaysWhereRetentionOutranIt(t *testing.T) {
	r := newRig(t)
	e := r.exporter()
	first := export(t, e, everything, nil)
	r.store(events.New(events.ServerScope, events.LogStream, &events.RetentionPurged{Cutoff: time.Now(), ThroughSequence: 99}))
	require.Equal(t, []string{"retention ran past the export before b, so expired logs may be in neither"}, check(t, first, export(t, e, everything, first)).Notes)
}

func TestWithoutPayloadsNoFactKeepsPersonalText(t *testing.T) {
	samples, err := os.ReadFile("../../events/testdata/facts.jsonl")
	require.NoError(t, err)
	for text := range strings.Lines(string(samples) + `{"type":"hookline.later","data":{"payload":"x"}}`) {
		fact, err := events.Decode([]byte(text))
		require.NoError(t, err)
		if strings.Contains(text, `"type":"hookline.event_type.`) {
			continue // The catalogue is the operator's text, which every token may read.
		}
		hidden, err := withoutPayloads(fact)
		require.NoError(t, err)
		require.NotRegexp(t, `"(payload|excerpt|response|description)":"[^s"]|@`, string(hidden))
	}

	fact := events.New("default", uuid.NewString(), &events.DeliveryRequested{Request: events.Request{Payload: `{"a": "é"}`}})
	hidden, err := withoutPayloads(fact)
	require.NoError(t, err)
	require.Contains(t, string(hidden), fmt.Sprintf(`"payload":"sha256:%x"`, sha256.Sum256([]byte(`{"a": "é"}`))))
}

func TestCopiesShareOneSealedKey(t *testing.T) {
	b := newRig(t).Broker
	v, err := vault.New(strings.Repeat("k", vault.MinKeyLength))
	require.NoError(t, err)
	key, err := OpenKey(t.Context(), b, v)
	require.NoError(t, err)
	again, err := OpenKey(t.Context(), b, v)
	require.NoError(t, err)
	require.Equal(t, key, again)
	stored, err := b.State.Get(t.Context(), "audit-key")
	require.NoError(t, err)
	require.False(t, bytes.Contains(stored.Value(), key.Seed()))
}
