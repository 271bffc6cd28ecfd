package operations_test

import (
	"archive/tar"
	"compress/gzip"
	"crypto/rand"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/hookline/hookline/e2e/harness"
	"github.com/hookline/hookline/events"
	"github.com/hookline/hookline/internal/broker"
)

func backUp(t *testing.T, s *harness.Server) (file, output string) {
	t.Helper()
	file = filepath.Join(t.TempDir(), "hookline.tar.gz")
	output, code := s.Command("backup", "--out", file)
	require.Zero(t, code, output)
	return file, output
}

func restore(t *testing.T, file string, s *harness.Server, flags ...string) {
	t.Helper()
	output, code := harness.Run(t, append([]string{"restore", file, "--data-dir", s.Dir}, flags...)...)
	require.Zero(t, code, output)
}

func manifestOf(t *testing.T, file string) string {
	t.Helper()
	archive, err := os.Open(file)
	require.NoError(t, err)
	defer archive.Close()
	zip, err := gzip.NewReader(archive)
	require.NoError(t, err)
	files := tar.NewReader(zip)
	_, err = files.Next()
	require.NoError(t, err)
	manifest, err := io.ReadAll(files)
	require.NoError(t, err)
	return string(manifest)
}

// underLoad backs up while deliveries move from the record to a backlog, on to a
// timer and out of the queue. It stops the copies, and returns how many events were accepted before the backup.
func underLoad(t *testing.T, receiver *harness.Receiver, copies ...*harness.Server) (file string, before int) {
	t.Helper()
	s := copies[0]
	s.AddWebhook(receiver.URL, harness.Object{"rateLimit": 400, "policy": harness.Object{"schedule": []string{"300ms", "300ms", "1s"}, "jitter": 0}})
	var accepted atomic.Int64
	var done atomic.Bool
	var publishing sync.WaitGroup
	s.PublishMany("n", 0, 300)
	accepted.Store(300)
	publishing.Go(func() {
		for !done.Load() && accepted.Load() < 1000 {
			answer, err := s.Try("POST", "/api/Event", fmt.Sprintf(`{"type":"n","data":%d}`, accepted.Load()))
			if err != nil || answer.Status != http.StatusAccepted {
				t.Errorf("an event was refused during the backup: %v %s", err, answer.Body)
				return
			}
			accepted.Add(1)
		}
	})
	receiver.Await(350)
	before = int(accepted.Load())
	file, _ = backUp(t, s)
	done.Store(true)
	publishing.Wait()
	s.AwaitLogs(int(accepted.Load()), "status==delivered")
	for _, each := range copies {
		each.Stop()
	}
	return file, before
}

func requireAllEnded(t *testing.T, s *harness.Server, before int) {
	t.Helper()
	awaitMetric(t, s.Client, `hookline_backlog{stage="events"}`, 0)
	harness.Until(t, "every log to be delivered", func() bool { return s.Count("status==delivered") >= before && s.Count("inProgress==true") == 0 })
	seen := map[string]int{}
	for _, log := range s.Logs("status==delivered") {
		seen[log.Data]++
	}
	for n := range before {
		require.Equal(t, 1, seen[strconv.Itoa(n)], "logs of event %d", n)
	}
}

func TestABackupUnderLoadLosesNothing(t *testing.T) {
	t.Parallel()
	file, before := underLoad(t, harness.NewReceiver(t, harness.Statuses(503, 200)), harness.Start(t))
	restored := harness.New(t)
	restore(t, file, restored)
	restored.Start()
	requireAllEnded(t, restored, before)
}

func TestABackupOfAClusterUnderLoadLosesNothing(t *testing.T) {
	t.Parallel()
	_, url := harness.StartCluster(t)
	on := func(services string) *harness.Server {
		return harness.Start(t, harness.Flag("nats-url", url), harness.Flag("replicas", "3"), harness.Flag("services", services))
	}
	file, before := underLoad(t, harness.NewReceiver(t, harness.Statuses(503, 200)), on("projector,query"), on("ingest,dispatcher"), on("ingest,dispatcher"))
	restored := harness.New(t)
	restore(t, file, restored)
	restored.Start()
	requireAllEnded(t, restored, before)
}

func TestRestoringMovesToAClusterWithLogsAndWaitingRetries(t *testing.T) {
	t.Parallel()
	generatedKey := harness.Flag("encryption-key", "")
	old, receiver := harness.Start(t, generatedKey), harness.NewReceiver(t, harness.Statuses(200))
	hook := old.AddWebhook(receiver.URL, harness.Object{"policy": harness.Object{"schedule": []string{"5s"}, "jitter": 0, "timeout": "10m"}})
	large := []byte(`"`)
	for len(large) < 600<<10 { // Several pieces of a snapshot.
		large = append(large, rand.Text()...)
	}
	delivered := old.AwaitLog(old.Publish("a", string(large)+`"`), events.Delivered, 1)
	// On a slow machine the retry comes due before the move. It then hangs, and uses no attempt.
	receiver.Play(func(w http.ResponseWriter, r harness.Request) {
		if r.Attempt() > 1 {
			harness.Hang(w, r)
		}
		w.WriteHeader(http.StatusServiceUnavailable)
	})
	waiting := old.AwaitLog(old.Publish("a", "2"), events.Retrying, 1)
	const repeated = `{"id":"once","type":"hook.less","data":3}`
	old.Change(hook, harness.Object{"eventTypes": []string{"a"}})
	old.Must(http.StatusAccepted, "POST", "/api/Event", repeated, nil)
	file, output := backUp(t, old)
	old.Kill()
	before := len(receiver.Requests())
	receiver.Play(harness.Statuses(200))
	require.Contains(t, output, "It holds the encryption key")
	require.Contains(t, manifestOf(t, file), "encryptionKey")
	require.NotContains(t, manifestOf(t, file), harness.AdminToken)
	info, err := os.Stat(file)
	require.NoError(t, err)
	require.EqualValues(t, 0o600, info.Mode().Perm())

	_, url := harness.StartCluster(t)
	_, js := harness.Connect(t, url)
	moved := harness.New(t, generatedKey, harness.Flag("nats-url", url), harness.Flag("replicas", "3"))
	restore(t, file, moved, "--nats-url", url, "--replicas", "3")
	for _, name := range []string{events.EventsStream, events.LogStream, broker.RetryStream, "KV_" + broker.ConfigBucket} {
		require.Len(t, streamInfo(t, js, name).Cluster.Replicas, 2, name)
	}
	output, code := harness.Run(t, "restore", file, "--data-dir", t.TempDir(), "--nats-url", url)
	require.Equal(t, 1, code)
	require.Contains(t, output, "already has the stream")

	moved.Start()
	require.Equal(t, delivered, moved.AwaitLog(delivered.EventID, events.Delivered, 1))
	resumed := moved.AwaitLog(waiting.EventID, events.Delivered, 2)
	require.Equal(t, waiting.ID, resumed.ID)
	require.False(t, resumed.WebhookAttempts[1].CreatedDate.Before(*waiting.NextAttemptDate), "the retry came early")
	for _, r := range receiver.Requests()[before:] {
		require.Equal(t, 2, r.Attempt(), "only the retry is sent")
	}
	require.Contains(t, string(moved.Must(http.StatusAccepted, "POST", "/api/Event", repeated, nil).Body), `"duplicate":true`)
}

func TestARestoreWaitsForTheLastNodeOfACluster(t *testing.T) {
	t.Parallel()
	old, receiver := harness.Start(t), harness.NewReceiver(t, harness.Statuses(200))
	old.AddWebhook(receiver.URL, nil)
	delivered := old.AwaitLog(old.Publish("a", "1"), events.Delivered, 1)
	file, _ := backUp(t, old)

	nodes := harness.Cluster{}.New(t)
	nodes[0].Start()
	nodes[1].Start()
	url := harness.ServicesURL(nodes[:2]...)
	js := awaitLeader(t, url)
	moved := harness.New(t, harness.Flag("nats-url", url), harness.Flag("replicas", "3"))
	restoring := harness.Spawn(t, nil, harness.Binary(t), "restore", file, "--data-dir", moved.Dir, "--nats-url", url, "--replicas", "3")
	restoring.AwaitOutput("Waiting for NATS.*no suitable peers")
	nodes[2].Start()
	require.Zero(t, restoring.Wait(), restoring.Output())

	require.Len(t, streamInfo(t, js, events.LogStream).Cluster.Replicas, 2)
	moved.Start()
	require.Equal(t, delivered, moved.AwaitLog(delivered.EventID, events.Delivered, 1))
}

func TestBadBackupsAreRefused(t *testing.T) {
	t.Parallel()
	s := harness.Start(t)
	file, output := backUp(t, s)
	require.Contains(t, output, "does not hold the encryption key")
	require.NotContains(t, manifestOf(t, file), harness.EncryptionKey)

	var made struct{ Token string }
	s.Must(http.StatusCreated, "POST", "/api/Token", harness.Object{"name": "tenant", "scopes": []string{"read", "publish", "manage"}}, &made)
	harness.NewClient(t, s.URL(), made.Token).Must(http.StatusForbidden, "POST", "/api/Backup", nil, nil)

	output, code := harness.Run(t, "restore", file, "--data-dir", s.Dir)
	require.Equal(t, 1, code)
	require.Contains(t, output, "is not empty")

	whole, err := os.ReadFile(file)
	require.NoError(t, err)
	flipped := slices.Clone(whole)
	flipped[len(whole)/2] ^= 1
	for name, content := range map[string][]byte{"cut off": whole[:len(whole)-1], "damaged": flipped, "not a Hookline backup": nil} {
		require.NoError(t, os.WriteFile(file, content, 0o600))
		dir := filepath.Join(t.TempDir(), "data")
		output, code := harness.Run(t, "restore", file, "--data-dir", dir)
		require.Equal(t, 1, code)
		require.Contains(t, output, name)
		require.NoDirExists(t, dir)
	}
}

func TestAHungReceiverDoesNotHoldUpABackup(t *testing.T) {
	t.Parallel()
	s, receiver := harness.Start(t), harness.NewReceiver(t, harness.Hang)
	s.AddWebhook(receiver.URL, harness.Object{"policy": harness.Object{"timeout": "10m", "schedule": []string{}}})
	id := s.Publish("a", "1")
	receiver.Await(1)
	receiver.Play(harness.Statuses(200))
	file, _ := backUp(t, s)
	require.Len(t, receiver.Requests(), 1, "the backup leaves the request alone")
	s.Kill()

	restored := harness.New(t)
	restore(t, file, restored)
	restored.Start()
	require.Len(t, restored.AwaitLog(id, events.Delivered, 1).WebhookAttempts, 1, "the request that was cut off uses no attempt")
}
