package payload_test

import (
	"bytes"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"testing"
	"time"

	"github.com/google/uuid"
	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go"
	"github.com/stretchr/testify/require"

	"github.com/hookline/hookline/events"
	"github.com/hookline/hookline/internal/broker"
	"github.com/hookline/hookline/internal/broker/brokertest"
	"github.com/hookline/hookline/internal/payload"
	"github.com/hookline/hookline/internal/payload/payloadtest"
	"github.com/hookline/hookline/internal/registry"
	"github.com/hookline/hookline/internal/registry/registrytest"
)

const scheme = events.DefaultScheme

func write(t *testing.T, s *payload.Store, eventID, text string) payload.Ref {
	draft := s.Seal(payload.Label{Event: payload.Event{Scheme: scheme, ID: eventID, Accepted: events.Now()}}, text)
	require.NoError(t, s.Write(t.Context(), draft))
	return payload.Ref{Scheme: scheme, Sealed: *draft.Sealed}
}

func read(t *testing.T, s *payload.Store, ref payload.Ref) string {
	content, err := s.Read(t.Context(), ref)
	require.NoError(t, err)
	return content.Text()
}

func TestAPayloadOpensOnlyByItsOwnReference(t *testing.T) {
	b := brokertest.New(t)
	r := registrytest.New(t, b)
	writer, reader := payloadtest.New(t, b, r), payloadtest.New(t, b, r)
	first, twin := write(t, writer, "a", `"same"`), write(t, writer, "b", `"same"`)
	require.NotEqual(t, first.Digest, twin.Digest, "a digest must not confirm a guess")
	require.Equal(t, `"same"`, read(t, reader, first))

	foreign, reused := first, first
	foreign.Scheme, reused.Position = "other", twin.Position
	require.Empty(t, read(t, reader, foreign))
	require.Empty(t, read(t, reader, reused))
	require.NoError(t, reader.Shred(t.Context(), reused))
	require.Equal(t, `"same"`, read(t, reader, twin))
}

func TestShreddingLeavesNoSaltOnDisk(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	b := brokertest.Connect(t, brokertest.Server(t, server.Options{StoreDir: dir}))
	r := registrytest.New(t, b)
	s := payloadtest.New(t, b, r)
	salts := map[string][]byte{}
	store := func(id string) payload.Ref {
		ref := write(t, s, id, "1")
		m, err := b.Payloads.GetMsg(t.Context(), ref.Position)
		require.NoError(t, err)
		salts[id] = m.Data[1:33]
		return ref
	}
	onDisk := func() (ids []string) {
		require.NoError(t, filepath.WalkDir(dir, func(name string, _ fs.DirEntry, _ error) error {
			content, _ := os.ReadFile(name)
			for id, salt := range salts {
				if bytes.Contains(content, salt) {
					ids = append(ids, id)
				}
			}
			return nil
		}))
		return ids
	}
	known := store("known")
	store("orphan")
	store("kept")
	require.ElementsMatch(t, []string{"known", "orphan", "kept"}, onDisk())

	_, err := s.NoteOrphans(t.Context(), known.Position)
	require.NoError(t, err)
	require.NoError(t, r.Erase(t.Context(), "", scheme, &events.PayloadErased{EventIDs: []string{"orphan"}}))
	require.NoError(t, s.ShredOrphans(t.Context()))
	require.NoError(t, s.Shred(t.Context(), known))
	require.NoError(t, s.Shred(t.Context(), known))
	require.Equal(t, []string{"kept"}, onDisk())
	require.Empty(t, read(t, s, known))
}

func TestAForgedHeaderOpensNothing(t *testing.T) {
	s, r := payloadtest.Apart(t)
	_, err := r.CreateSchemeWith(t.Context(), "", "acme", registry.SchemeDraft{Payloads: events.PayloadsSealed})
	require.NoError(t, err)
	m := &nats.Msg{Subject: events.PublishSubject("acme", "a"), Header: nats.Header{}, Data: []byte("{}")}
	s.Protect(m, "acme", "ann")
	stored := broker.Message{Subject: m.Subject, Header: m.Header, Data: m.Data}
	data, sealed := s.OpenPublished(&stored)
	require.Equal(t, []any{"{}", true}, []any{string(data), sealed})

	stored.Subject = events.PublishSubject("other", "a")
	data, sealed = s.OpenPublished(&stored)
	require.Equal(t, []any{m.Data, false}, []any{data, sealed})
	require.NotEqual(t, s.SubjectHash("acme", "ann"), s.SubjectHash("other", "ann"))

	stored.Header = nats.Header{events.HeaderSubjectID: {"ann\u200b"}}
	_, err = s.SubjectOf("acme", &stored)
	require.ErrorContains(t, err, "invisible")
	require.NotContains(t, err.Error(), "ann")
}

func TestPublishedEventsShareASaltForAWhileAndOpenInAnyOrder(t *testing.T) {
	s, r := payloadtest.Apart(t)
	_, err := r.CreateSchemeWith(t.Context(), "", "acme", registry.SchemeDraft{Payloads: events.PayloadsSealed})
	require.NoError(t, err)
	const count, saltEnd = 1<<16 + 2, 33
	var stored []broker.Message
	salts := map[string]int{}
	for n := range count {
		m := &nats.Msg{Subject: events.PublishSubject("acme", "a"), Header: nats.Header{}, Data: []byte(strconv.Itoa(n))}
		s.Protect(m, "acme", "")
		salts[string(m.Data[:saltEnd])]++
		stored = append(stored, broker.Message{Subject: m.Subject, Header: m.Header, Data: m.Data})
	}
	require.ElementsMatch(t, []int{1 << 16, 2}, slices.Collect(maps.Values(salts)))
	for _, n := range []int{0, count - 1, 1, 2, count - 2} {
		data, _ := s.OpenPublished(&stored[n])
		require.Equal(t, strconv.Itoa(n), string(data))
	}
}

func TestALogsIDHasItsEventsMicrosecond(t *testing.T) {
	for at, n := events.Now(), 0; n < 1000; at, n = at.Add(time.Microsecond), n+1 {
		require.Equal(t, at, payload.Accepted(events.DeriveID(at, 7, uuid.Nil)))
	}
}

func TestAnErasureCoversItsOwnSchemeUpToItsInstant(t *testing.T) {
	s, r := payloadtest.Apart(t)
	first, second := &events.PayloadErased{SubjectHash: "h"}, &events.PayloadErased{SubjectHash: "h"}
	require.NoError(t, r.Erase(t.Context(), "", scheme, first))
	require.NoError(t, r.Erase(t.Context(), "", scheme, second))
	for event, want := range map[payload.Event]*time.Time{
		{Scheme: scheme, SubjectHash: "h", Accepted: first.ErasedDate}:                        &first.ErasedDate,
		{Scheme: scheme, SubjectHash: "h", Accepted: first.ErasedDate.Add(time.Microsecond)}:  &second.ErasedDate,
		{Scheme: scheme, SubjectHash: "h", Accepted: second.ErasedDate.Add(time.Microsecond)}: nil,
		{Scheme: "other", SubjectHash: "h"}:                                                   nil,
		{Scheme: scheme, ID: "h"}:                                                             nil,
	} {
		require.Equal(t, want, s.ErasedDate(event), "%+v", event)
	}
	require.NoError(t, r.ForgetErasures(t.Context(), scheme, first.ErasedDate))
	require.Equal(t, &second.ErasedDate, s.ErasedDate(payload.Event{Scheme: scheme, SubjectHash: "h"}))
}
