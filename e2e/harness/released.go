package harness

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

// releasedCommit is the release that upgrades start from.
const releasedCommit = "d133fc9b992f66c6439de3c3ac8cd842e4f2c900"

var errNoHistory = errors.New("this clone lacks the commit " + releasedCommit)

// Released returns the path of the released hookline, which is built from git.
// Without that commit it skips the test, or fails it if CI is true.
func Released(t testing.TB) string {
	t.Helper()
	path, err := released()
	if errors.Is(err, errNoHistory) {
		skipOutsideCI(t, "run git fetch --unshallow, or name the released binary in %s: %v", ReleasedVariable, err)
	}
	require.NoError(t, err)
	return path
}

func buildReleased(path string) error {
	if err := execute(exec.Command("git", "cat-file", "-e", releasedCommit)); err != nil {
		return fmt.Errorf("%w: %w", errNoHistory, err)
	}
	root, err := exec.Command("git", "rev-parse", "--show-toplevel").Output()
	if err != nil {
		return fmt.Errorf("find the clone's root: %w", err)
	}
	source, err := os.MkdirTemp("", "hookline-released-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(source)
	archive := filepath.Join(source, "source.tar")
	build := goBuild(path, "./cmd/hookline")
	build.Dir, build.Env = source, append(build.Env, "GOWORK=off")
	for _, step := range []*exec.Cmd{
		exec.Command("git", "-C", strings.TrimSpace(string(root)), "archive", "--output", archive, releasedCommit),
		exec.Command("tar", "-xf", archive, "-C", source),
		build,
	} {
		if err := execute(step); err != nil {
			return err
		}
	}
	return nil
}
