package operations_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io/fs"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/hookline/hookline/e2e/harness"
	"github.com/hookline/hookline/events"
	"github.com/hookline/hookline/internal/datadir"
	"github.com/hookline/hookline/internal/vault"
	"github.com/hookline/hookline/internal/views/viewstest"
)

const (
	newKey       = "the-key-that-replaces-the-leaked-one"
	rotationDone = "--previous-encryption-key can be removed"
	keyNeeded    = "hookline_previous_key_needed"
)

func keys(key, previous string) []harness.Option {
	return []harness.Option{harness.Flag("encryption-key", key), harness.Flag("previous-encryption-key", previous)}
}

func auditKeyOf(s *harness.Server) string {
	return string(s.Must(http.StatusOK, "GET", "/api/Audit/Key", nil, nil).Body)
}

// everyByte returns the content of all files under dir but the reserve, which is large and empty.
func everyByte(t *testing.T, dir string) (all []byte) {
	require.NoError(t, filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() || entry.Name() == "reserve" {
			return err
		}
		content, err := os.ReadFile(path)
		all = append(all, content...)
		return err
	}))
	return all
}

var keyPlaces = []string{"audit-key", "key.payloads", "key.subjects"}

// opensWith finds the secrets and generated keys that lie anywhere in stored, overwritten ones included, and that key opens.
func opensWith(t *testing.T, key string, stored []byte, hooks []harness.Webhook) (secrets int, generatedKeys []string) {
	v, err := vault.New(key)
	require.NoError(t, err)
	for _, match := range regexp.MustCompile(`"sealed":("[^"]+")`).FindAllSubmatch(stored, -1) {
		var sealed []byte
		require.NoError(t, json.Unmarshal(match[1], &sealed))
		for _, hook := range hooks {
			if _, err := v.Open("webhook.default."+hook.ID.String(), sealed); err == nil {
				secrets++
			}
		}
	}
	const sealedKey, headers = 12 + 32 + 16, 200
	for _, place := range keyPlaces {
		for _, after := range bytes.Split(stored, []byte("STATE."+place))[1:] {
			for at := range min(headers, len(after)-sealedKey) {
				if _, err := v.Open(place, after[at:at+sealedKey]); err == nil {
					generatedKeys = append(generatedKeys, place)
				}
			}
		}
	}
	return secrets, generatedKeys
}

func TestARotationSurvivesACrashAndLeavesNothingThatTheOldKeyOpens(t *testing.T) {
	t.Parallel()
	s := harness.Start(t, append(keys("", ""), harness.Flag("default-payloads", "sealed"), harness.Flag("durability", "os"))...)
	receiver := harness.NewReceiver(t, quoting(200))
	hook := s.AddWebhook(receiver.URL, harness.Object{"headers": harness.Object{"X-Key": "the receiver's own"}})
	deleted := s.AddWebhook(receiver.URL, nil)
	s.Must(http.StatusNoContent, "DELETE", deleted.Path(), nil, nil)
	hooks, auditKey := []harness.Webhook{hook, deleted}, auditKeyOf(s)
	sealed := publishAbout(s.Client, "ann", "a", "before", keptMarker)
	s.AwaitLog("before", events.Delivered, 1)
	s.Stop()

	file := filepath.Join(s.Dir, datadir.CredentialsFile)
	credentials, err := os.ReadFile(file)
	require.NoError(t, err)
	var generated datadir.Credentials
	require.NoError(t, json.Unmarshal(credentials, &generated))
	oldKey := generated.EncryptionKey
	secrets, generatedKeys := opensWith(t, oldKey, everyByte(t, s.Dir), hooks)
	require.Positive(t, secrets)
	require.Equal(t, keyPlaces, generatedKeys)

	refused := func(key, previous, why string) {
		t.Helper()
		before, err := os.ReadFile(file)
		require.NoError(t, err)
		output, code := harness.Run(t, s.Args(keys(key, previous)...)...)
		require.NotZero(t, code)
		require.Contains(t, output, why)
		require.NotRegexp(t, oldKey+"|"+newKey, output)
		after, err := os.ReadFile(file)
		require.NoError(t, err)
		require.Equal(t, string(before), string(after))
	}
	refused(newKey, "", "credentials.json holds a generated key")
	refused(newKey, harness.EncryptionKey, "neither is --previous-encryption-key")
	refused("", oldKey, "needs --encryption-key")

	s.Launch(keys(newKey, oldKey)...)
	s.AwaitOutput("moving everything")
	require.Contains(t, s.Output(), "running with --durability disk")
	s.Crash()
	s.AwaitOutput(rotationDone)
	require.Zero(t, metric(t, s.Client, keyNeeded))
	s.Stop()

	stored := everyByte(t, s.Dir)
	require.False(t, bytes.Contains(stored, []byte(oldKey)) || bytes.Contains(stored, []byte(newKey)), "a key lies in the data dir")
	secrets, generatedKeys = opensWith(t, oldKey, stored, hooks)
	require.Zero(t, secrets)
	require.Empty(t, generatedKeys)
	refused(oldKey, "", "not the one that this data was stored with")
	refused("", "", "not the one that this data was stored with")

	s.Start(keys(newKey, "")...)
	require.Equal(t, auditKey, auditKeyOf(s))
	s.AwaitLog(s.Publish("a", "2"), events.Delivered, 1)
	require.Len(t, receiver.Requests(), 2)
	require.NoError(t, receiver.Requests()[1].Verify(hook.Secret))
	require.Equal(t, "the receiver's own", receiver.Requests()[1].Header.Get("X-Key"))
	log := s.AwaitLog("before", events.Delivered, 1)
	require.Equal(t, []string{sealed, sealed}, []string{log.Data, log.WebhookAttempts[0].Response})
	require.Equal(t, 1, erase(s.Client, harness.Object{"subjectId": "ann"}).Logs)
	require.NotRegexp(t, oldKey+"|"+newKey, s.Output())
}

func TestCopiesRotateTheKeyOneAtATime(t *testing.T) {
	t.Parallel()
	shared := []harness.Option{harness.Flag("nats-url", harness.StartNATS(t, "").URL), harness.Flag("database-url", viewstest.PostgresURL(t))}
	first, second := harness.Start(t, shared...), harness.Start(t, shared...)
	receiver, auditKey := harness.NewReceiver(t, harness.Statuses(200)), auditKeyOf(first)

	// Each webhook is stored by one copy, and must open in the other.
	published := 0
	work := func(writer, reader *harness.Server) {
		t.Helper()
		eventType := fmt.Sprint("t", published)
		hook := writer.AddWebhook(receiver.URL, harness.Object{"eventTypes": []string{eventType}})
		require.Contains(t, string(reader.Must(http.StatusOK, "GET", hook.Path()+"/Secret", nil, nil).Body), hook.Secret)
		writer.AwaitLog(reader.Publish(eventType, "1"), events.Delivered, 1)
		published++
	}
	work(first, second)

	first.Restart(keys(newKey, harness.EncryptionKey)...)
	first.AwaitOutput(`"copies":1,.*waits for copies that lack the new key`)
	work(first, second)
	work(second, first)
	require.EqualValues(t, 1, metric(t, first.Client, keyNeeded))

	second.Restart(keys(newKey, harness.EncryptionKey)...)
	harness.Until(t, "both copies are done", func() bool {
		work(first, second)
		work(second, first)
		return metric(t, first.Client, keyNeeded)+metric(t, second.Client, keyNeeded) == 0
	})
	for _, s := range []*harness.Server{first, second} {
		s.AwaitOutput(rotationDone)
		s.Restart(keys(newKey, "")...)
		work(first, second)
		require.Equal(t, auditKey, auditKeyOf(s))
	}
	require.Len(t, receiver.Firsts(), published)
	require.Contains(t, refusal(t, shared...), "not the one that this data was stored with")
}
