package harness

import (
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/hookline/hookline/internal/external"
)

// OldestNATSVariable names a ready nats-server of the version [external.Oldest], which is then not built.
const OldestNATSVariable = "E2E_NATS_SERVER_OLDEST"

var oldestNATS = builder(OldestNATSVariable, "nats-server-"+external.Oldest, unlessBuilt(func(path string) error {
	dir := path + "-bin"
	install := exec.Command("go", "install", "github.com/nats-io/nats-server/v2@v"+external.Oldest)
	install.Env = append(install.Environ(), "CGO_ENABLED=0", "GOWORK=off", "GOBIN="+dir)
	if err := execute(install); err != nil {
		return err
	}
	return os.Rename(filepath.Join(dir, "nats-server"), path)
}))

// StartOldestNATS is [StartNATS] for the oldest nats-server that Hookline accepts.
func StartOldestNATS(t testing.TB) *NATS {
	t.Helper()
	return startSingle(&NATS{t: t, binary: oldestNATS}, "")
}
