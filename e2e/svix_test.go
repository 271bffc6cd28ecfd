package e2e_test

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/hookline/hookline/e2e/harness"
)

func TestSvixsOwnSDKWorksUnchanged(t *testing.T) {
	t.Parallel()
	script, err := os.ReadFile("testdata/svix-sdk.mjs")
	require.NoError(t, err)
	for _, version := range []string{"1.99.1", "2.5.0"} {
		t.Run(version, func(t *testing.T) {
			t.Parallel()
			node, dir := harness.Program(t, "node"), t.TempDir()
			require.NoError(t, os.Symlink(filepath.Join(harness.NPMPackage(t, "svix", version), "node_modules"), filepath.Join(dir, "node_modules")))
			require.NoError(t, os.WriteFile(filepath.Join(dir, "main.mjs"), script, 0o600))

			s := harness.Start(t)
			run := harness.Spawn(t, nil, node, filepath.Join(dir, "main.mjs"), s.URL(), s.Token, version)
			// Each step has the harness's patience to itself.
			for _, step := range []string{"applications", "event types", "endpoints", "messages", "attempts", "portal", "refusals"} {
				run.AwaitOutput("passed: " + step)
			}
			require.Zero(t, run.Wait(), run.Output())
		})
	}
}
