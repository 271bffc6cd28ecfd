package harness

import (
	"encoding/json"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

// Image is the file tree that a Dockerfile builds from scratch, in which
// programs run as its user, by a chroot in a user namespace.
//
// Such a namespace has one user, who owns every file. So a file of root's is
// given the mode that leaves its owner no more than it leaves to others.
type Image struct {
	t                    testing.TB
	root, user           string
	env, entrypoint, cmd []string
}

var (
	dockerInstruction = regexp.MustCompile(`(?m)^([A-Z]+) +(.*)$`)
	dockerCopy        = regexp.MustCompile(`^--from=\w+ (?:--chown=(\S+) )?(/\S+) (/\S*)$`)
	absolutePath      = regexp.MustCompile(` /`)
)

// NewImage follows a Dockerfile, with [Binary] in place of what it compiles, and fails on an
// instruction that it cannot follow. It skips the test as [NewDisk] does.
func NewImage(t testing.TB, dockerfile string) *Image {
	t.Helper()
	if err := execute(exec.Command("unshare", "--map-user=1", "--map-group=1", "--root=/", "true")); err != nil {
		skipOutsideCI(t, "an image needs unshare and user namespaces: %v", err)
	}
	build, final, found := strings.Cut(strings.ReplaceAll(dockerfile, "\\\n", ""), "\nFROM scratch\n")
	require.True(t, found, "the image is not built from scratch")
	built := buildStage(t, build)

	image := &Image{t: t, root: t.TempDir()}
	t.Cleanup(func() { _ = execute(exec.Command("chmod", "-R", "u+rwX", image.root)) })
	owners := map[string]string{}
	for _, instruction := range dockerInstruction.FindAllStringSubmatch(final, -1) {
		switch name, argument := instruction[1], instruction[2]; name {
		case "COPY":
			image.copy(built, argument, owners)
		case "USER":
			image.user = argument
		case "ENV":
			image.env = append(image.env, strings.Fields(argument)...)
		case "ENTRYPOINT":
			require.NoError(t, json.Unmarshal([]byte(argument), &image.entrypoint))
		case "CMD":
			require.NoError(t, json.Unmarshal([]byte(argument), &image.cmd))
		case "VOLUME", "EXPOSE":
		default:
			t.Fatalf("cannot follow %s", instruction[0])
		}
	}
	require.NoError(t, os.Chmod(image.root, 0o755))
	for _, path := range pathsUnder(t, image.root) {
		if owners[path] != image.user {
			image.giveToRoot(path)
		}
	}
	return image
}

// buildStage returns the root of what the stage leaves: the system's authorities, the binary and its directories.
func buildStage(t testing.TB, stage string) string {
	root := t.TempDir()
	install := func(mode, from, to string) {
		require.NoError(t, execute(exec.Command("install", "-D", "-m", mode, from, root+to)))
	}
	const authorities = "/etc/ssl/certs/ca-certificates.crt"
	install("644", authorities, authorities)
	for _, instruction := range dockerInstruction.FindAllStringSubmatch(stage, -1) {
		if instruction[1] != "RUN" {
			continue
		}
		for command := range strings.SplitSeq(instruction[2], "&&") {
			switch words := strings.Fields(command); {
			case words[0] == "mkdir", words[0] == "chmod":
				require.NoError(t, execute(exec.Command("sh", "-c", "umask 022;"+absolutePath.ReplaceAllLiteralString(command, ` "$0"/`), root)))
			case strings.Contains(command, "go build"):
				install("755", Binary(t), words[slices.Index(words, "-o")+1])
			default:
				require.Equal(t, []string{"go", "mod", "download"}, words, "cannot follow this command")
			}
		}
	}
	return root
}

// copy notes in owners whom each new path belongs to.
func (i *Image) copy(built, argument string, owners map[string]string) {
	match := dockerCopy.FindStringSubmatch(argument)
	require.NotNil(i.t, match, "cannot follow COPY %s", argument)
	owner, from, to := match[1], built+match[2], i.root+match[3]
	if strings.HasSuffix(from, "/") {
		from += "."
	}
	before := pathsUnder(i.t, i.root)
	require.NoError(i.t, execute(exec.Command("sh", "-c", `umask 022; mkdir -p "$2" && cp -a "$0" "$1"`, from, to, filepath.Dir(to))))
	for _, path := range pathsUnder(i.t, i.root) {
		if !slices.Contains(before, path) {
			owners[path] = owner
		}
	}
}

func pathsUnder(t testing.TB, root string) (paths []string) {
	require.NoError(t, filepath.WalkDir(root, func(path string, _ fs.DirEntry, err error) error {
		paths = append(paths, path)
		return err
	}))
	return paths
}

func (i *Image) giveToRoot(path string) {
	require.NoError(i.t, execute(exec.Command("chmod", "u=o", path)))
}

// MountTmpfs does to an empty directory what Docker's tmpfs does: it keeps its mode, and becomes root's.
func (i *Image) MountTmpfs(dir string) { i.giveToRoot(i.root + dir) }

// Lock takes a directory from the user, as a read-only root file system does.
func (i *Image) Lock(dir string) { require.NoError(i.t, os.Chmod(i.root+dir, 0o555)) }

// Run is docker run: the entry point with args, or else with the image's command. Env adds to the image's.
func (i *Image) Run(env []string, args ...string) *Process {
	i.t.Helper()
	if len(args) == 0 {
		args = i.cmd
	}
	unshare, err := exec.LookPath("unshare")
	require.NoError(i.t, err)
	user, group, _ := strings.Cut(i.user, ":")
	enter := []string{unshare, "--map-user=" + user, "--map-group=" + group, "--root=" + i.root, "--wd=/"}
	return Spawn(i.t, nil, "env", slices.Concat([]string{"-i"}, i.env, env, enter, i.entrypoint, args)...)
}
