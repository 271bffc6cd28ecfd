package harness

import (
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"
)

// NPMPackage installs one version of a package into bin/e2e, unless it is there, and returns
// the folder from which Node resolves it. No script of the package is run.
func NPMPackage(t testing.TB, name, version string) string {
	t.Helper()
	npm := Program(t, "npm")
	dir, err := builder("", "npm-"+name+"-"+version, unlessBuilt(func(path string) error {
		partial := path + "-partial"
		if err := os.RemoveAll(partial); err != nil {
			return err
		}
		install := exec.Command(npm, "install", "--prefix", partial, "--ignore-scripts", "--no-audit", "--no-fund", "--no-update-notifier", name+"@"+version)
		install.Dir = filepath.Dir(path)
		if err := execute(install); err != nil {
			return err
		}
		return os.Rename(partial, path)
	}))()
	require.NoError(t, err)
	return dir
}
