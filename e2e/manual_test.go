package e2e_test

import (
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"filippo.io/age"
	"github.com/stretchr/testify/require"

	"github.com/hookline/hookline/e2e/harness"
	"github.com/hookline/hookline/internal/certs/certstest"
)

var (
	shellBlock  = regexp.MustCompile("(?s)```sh\n(.*?)```")
	policyFile  = regexp.MustCompile("(?s)```yaml\n(# policy.yaml.*?)```")
	openAPIFile = regexp.MustCompile("(?s)```yaml\n(# openapi.yaml\n.*?)```")
	textBlock   = regexp.MustCompile("\n\n```\n(.+)\n```")
	// runnable leaves out what needs another program.
	runnable = regexp.MustCompile(`^(hookline|curl|api) `)
	// needsAPerson is what runs until it is interrupted, or needs the reader's own receiver or Svix.
	needsAPerson = regexp.MustCompile(`^hookline (serve|listen|contract probe|import)|--follow`)
)

// The test's own server and receiver stand in for every address in the examples.
func TestTheManualsExamplesRun(t *testing.T) {
	t.Parallel()
	for _, page := range []string{
		"../README", "guides/destinations", "guides/first-webhook", "guides/lost-delivery", "guides/polling", "guides/production", "guides/svix", "guides/transformations",
		"api", "audit", "backup", "cli", "event-types", "names", "guides/outbox", "policies", "publishing", "queries", "schemes", "usage", "views",
	} {
		t.Run(filepath.Base(page), func(t *testing.T) {
			t.Parallel()
			content, err := os.ReadFile(filepath.Join("../docs", page+".md"))
			require.NoError(t, err)
			receiver := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) {}))
			t.Cleanup(receiver.Close)
			s, dir, host := harness.Start(t), t.TempDir(), receiver.Listener.Addr().String()
			text := strings.NewReplacer(
				"http://127.0.0.1:8080", s.URL(), "http://127.0.0.1:9000", receiver.URL, "https://shop.example", receiver.URL, "\\\n", "",
				"bank.example", host, "nats.example:4222", host, "rabbit.example", host,
			).Replace(string(content))
			if policy := policyFile.FindStringSubmatch(text); policy != nil {
				require.NoError(t, os.WriteFile(filepath.Join(dir, "policy.yaml"), []byte(policy[1]), 0o600))
			}
			env := []string{"HOOKLINE_URL=" + s.URL(), "HOOKLINE_TOKEN=" + s.Token, "PATH=" + filepath.Dir(harness.Binary(t)) + ":" + os.Getenv("PATH")}
			if document := openAPIFile.FindStringSubmatch(text); document != nil {
				require.NoError(t, os.WriteFile(filepath.Join(dir, "openapi.yaml"), []byte(document[1]), 0o600))
				env = append(env, "ID="+s.AddWebhook(receiver.URL, nil).ID.String())
			}
			if strings.Contains(text, "age-keygen") {
				identity, err := age.GenerateX25519Identity()
				require.NoError(t, err)
				require.NoError(t, os.WriteFile(filepath.Join(dir, "backup.key"), []byte(identity.String()+"\n"), 0o600))
				require.NoError(t, os.WriteFile(filepath.Join(dir, "backup.pub"), []byte(identity.Recipient().String()+"\n"), 0o600))
			}
			if strings.Contains(text, "client.pem") {
				id := certstest.New(t)
				for name, file := range map[string]string{"client.pem": id.CertFile, "client.key": id.KeyFile, "authority.pem": id.CertFile} {
					require.NoError(t, os.Symlink(file, filepath.Join(dir, name)))
				}
			}

			preamble, ran := "cd "+dir+"\n", 0
			for _, block := range shellBlock.FindAllStringSubmatch(text, -1) {
				for line := range strings.Lines(block[1]) {
					if strings.HasPrefix(line, "api()") {
						preamble += line
					}
					if !runnable.MatchString(line) || needsAPerson.MatchString(line) {
						continue
					}
					// Again if need be, since logs follow their events within moments.
					harness.Until(t, line, func() bool {
						shell := harness.Spawn(t, env, "bash", "-c", preamble+line)
						ok := shell.Wait() == 0 && !strings.Contains(shell.Output(), `"detail"`)
						if !ok {
							t.Log(shell.Output())
						}
						return ok
					})
					ran++
				}
			}
			require.NotZero(t, ran)
		})
	}
}

func TestTheManualsRotationMovesToTheNewKey(t *testing.T) {
	t.Parallel()
	const newKey = "the-key-that-the-reader-has-just-made"
	guide, err := os.ReadFile("../docs/guides/keys.md")
	require.NoError(t, err)
	commands, logged := shellBlock.FindSubmatch(guide), textBlock.FindSubmatch(guide)
	require.NotNil(t, commands)
	require.NotNil(t, logged)

	s := harness.Start(t)
	secretPath := s.AddWebhook("poll:", nil).Path() + "/Secret"
	before := s.Must(http.StatusOK, "GET", secretPath, nil, nil).Body
	s.Stop()

	shell := harness.Spawn(t, []string{
		"BINARY=" + harness.Binary(t), "OLD_KEY=" + harness.EncryptionKey, "NEW_KEY=" + newKey,
		"HOOKLINE_DATA_DIR=" + s.Dir, "HOOKLINE_LISTEN=127.0.0.1:0", "HOOKLINE_NATS_LISTEN=off",
	}, "bash", "-euc", `hookline() { exec "$BINARY" "$@"; }`+"\n"+string(commands[1]))
	shell.AwaitOutput(regexp.QuoteMeta(string(logged[1])))
	shell.Stop()

	s.Start(harness.Flag("encryption-key", newKey))
	require.JSONEq(t, string(before), string(s.Must(http.StatusOK, "GET", secretPath, nil, nil).Body))
}
