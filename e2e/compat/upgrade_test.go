package compat_test

import (
	"net/http"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/nats-io/nats.go/jetstream"
	"github.com/stretchr/testify/require"

	"github.com/hookline/hookline/e2e/harness"
	"github.com/hookline/hookline/internal/porttest"
	"github.com/hookline/hookline/internal/views/viewstest"
)

const (
	ready   = "hookline is ready"
	waiting = "waiting for the older copies to stop"
	refusal = "run a newer Hookline"
)

// present turns a server of the release into one of the present build, with every service.
var present = []harness.Option{harness.Executable(""), services("all")}

func services(names string) harness.Option { return harness.Flag("services", names) }

func released(t *testing.T) harness.Option { return harness.Executable(harness.Released(t)) }

// startReleased returns an embedded server of the release that holds waiting work, and events that it will not fan out.
func startReleased(t *testing.T) (*harness.Server, *work) {
	harness.Binary(t) // A build in the middle would use up the retries' wait.
	s := harness.Start(t, released(t), services("ingest,projector,query"))
	w := publishWork(t, s.Client, 10*time.Second)
	s.Restart(services("dispatcher,projector,query"))
	w.awaitAttempts(s.Client)
	w.publishMore(s.Client)
	return s, w
}

// requireRefusal starts the release on a data dir, or on a new one if dir is empty.
func requireRefusal(t *testing.T, dir string, options ...harness.Option) {
	old := harness.New(t, append(options, released(t), harness.Unaudited("it must not start"))...)
	if dir != "" {
		old.Dir = dir
	}
	old.Launch()
	require.Equal(t, refusal, old.AwaitOutput(refusal + "|" + ready)[0], "the release must not run on converted data")
	require.Positive(t, old.Wait())
}

func TestUpgradeAfterACleanStop(t *testing.T) {
	t.Parallel()
	s, w := startReleased(t)
	// This also leaves requests that no dispatcher has seen.
	s.Restart(services("ingest,projector,query"))
	w.awaitFanOut(s.Client)
	s.Restart(services("projector,query"))
	w.publishMore(s.Client)

	s.Restart(present...)
	w.requireFinished(s.Client)
	s.Stop()
	requireRefusal(t, s.Dir)
}

func TestUpgradeThroughKill9(t *testing.T) {
	t.Parallel()
	s, w := startReleased(t)
	s.Kill()

	// Each start lives longer, until one gets ready. The kills so cover the conversion on a machine of any speed.
	for life := 30 * time.Millisecond; ; life += life / 3 {
		require.Less(t, life, harness.Patience, "no start got ready")
		s.Launch(present...)
		time.Sleep(life)
		require.False(t, s.Exited(), "the server has ended by itself")
		if s.Kill(); strings.Contains(s.Process.Output(), ready) {
			break
		}
	}
	s.Start()
	w.requireFinished(s.Client)
	s.Stop()
	requireRefusal(t, s.Dir)
}

func TestUpgradeFromABackup(t *testing.T) {
	t.Parallel()
	old, w := startReleased(t)
	file := filepath.Join(t.TempDir(), "hookline.tar.gz")
	output, code := old.Command("backup", "--out", file)
	require.Zero(t, code, output)
	old.Kill()

	s := harness.New(t)
	output, code = harness.Run(t, "restore", file, "--data-dir", s.Dir)
	require.Zero(t, code, output)
	s.Start()
	w.requireFinished(s.Client)
	s.Stop()
	requireRefusal(t, s.Dir)
}

func TestUpgradeOfAClusterWaitsForTheLastOldCopy(t *testing.T) {
	t.Parallel()
	old, database := released(t), viewstest.PostgresURL(t)
	harness.Binary(t)
	_, url := harness.StartCluster(t)
	shared := []harness.Option{harness.Flag("nats-url", url), harness.Flag("replicas", "3"), harness.Flag("database-url", database)}
	startOld := func(names string) *harness.Server {
		return harness.Start(t, append([]harness.Option{old, services(names), harness.Unaudited("the new copy audits")}, shared...)...)
	}
	worker := startOld("all")
	w := publishWork(t, worker.Client, 20*time.Second)
	w.awaitAttempts(worker.Client)
	_, js := harness.Connect(t, url)
	streams := streamConfigs(t, js)

	address := porttest.Address(t)
	s, probe := harness.New(t, shared...), harness.NewClient(t, "http://"+address, "")
	s.Launch(harness.Flag("listen", address))
	require.Equal(t, waiting, s.AwaitOutput(waiting + "|" + ready)[0])
	requireWaiting := func() {
		probe.Must(http.StatusServiceUnavailable, "GET", "/readyz", nil, nil)
		require.Equal(t, streams, streamConfigs(t, js))
	}

	t.Log("The old copy goes on delivering, and another can still join it.")
	query := startOld("query")
	w.publishMore(query.Client)
	query.AwaitLogs(w.healthy.published, w.healthy.filter()+",status==delivered")
	requireWaiting()

	t.Log("A copy that holds no lease is enough to keep the new one waiting, for longer than the others' leases last.")
	worker.Stop()
	delivered := len(w.healthy.receiver.Requests())
	w.publishMore(query.Client)
	for since := time.Now(); time.Since(since) < 5*time.Second; time.Sleep(500 * time.Millisecond) {
		requireWaiting()
	}
	require.Len(t, w.healthy.receiver.Requests(), delivered)

	query.Stop()
	s.AwaitReady()
	w.requireFinished(s.Client)
	requireRefusal(t, "", shared...)
	requireRefusal(t, worker.Dir, shared...)
}

func streamConfigs(t *testing.T, js jetstream.JetStream) (configs map[string]jetstream.StreamConfig) {
	harness.Until(t, "the list of streams", func() bool {
		configs = map[string]jetstream.StreamConfig{}
		list := js.ListStreams(t.Context())
		for info := range list.Info() {
			configs[info.Config.Name] = info.Config
		}
		return list.Err() == nil
	})
	return configs
}
