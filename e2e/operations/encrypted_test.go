package operations_test

import (
	"bytes"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"filippo.io/age"
	"github.com/stretchr/testify/require"

	"github.com/hookline/hookline/e2e/harness"
	"github.com/hookline/hookline/events"
	"github.com/hookline/hookline/internal/backup"
)

func TestAnEncryptedBackupOpensOnlyForItsRecipients(t *testing.T) {
	t.Parallel()
	write := func(content string) string {
		file := filepath.Join(t.TempDir(), "file")
		require.NoError(t, os.WriteFile(file, []byte(content), 0o600))
		return file
	}
	identity := func() *age.X25519Identity {
		made, err := age.GenerateX25519Identity()
		require.NoError(t, err)
		return made
	}
	own, colleague, stranger := identity(), identity(), identity()
	s, receiver := harness.Start(t, keys("", "")...), harness.NewReceiver(t, harness.Statuses(200))
	s.AddWebhook(receiver.URL, nil)
	delivered := s.AwaitLog(s.Publish("a", `"CANARY"`), events.Delivered, 1)

	plain, output := backUp(t, s)
	require.Regexp(t, "warning: .* is not encrypted, and holds credentials", output)
	file := filepath.Join(t.TempDir(), "hookline.tar.gz.age")
	for recipient, why := range map[string]string{
		own.String(): "that is a secret key", write(own.String()): "that is a secret key", own.Recipient().String()[:40]: "not a public key",
		"ssh-ed25519 AAAA": "not a public key", "missing.pub": "no such file", write(""): "no recipients", "": "--recipient",
	} {
		output, code := s.Command("backup", "--out", file, "--recipient", recipient)
		require.Equal(t, 2, code, output)
		require.Contains(t, output, why)
		require.NotContains(t, output, own.String())
		require.NoFileExists(t, file)
	}
	output, code := s.Command("backup", "--out", file, "--recipient", " "+strings.ToUpper(own.Recipient().String()),
		"--recipient", write("\ufeff# a colleague\r\n"+colleague.Recipient().String()+" \r\n"))
	require.Zero(t, code, output)
	require.NotContains(t, output, "warning")

	whole, err := os.ReadFile(file)
	require.NoError(t, err)
	require.NotRegexp(t, "CANARY|encryptionKey", string(whole))
	decrypted, err := age.Decrypt(bytes.NewReader(whole), colleague)
	require.NoError(t, err)
	manifest, err := backup.Verify(decrypted)
	require.NoError(t, err, "age itself gives the plain archive")
	require.NotEmpty(t, manifest.Credentials.EncryptionKey)

	keyFile := write("# public key: " + own.Recipient().String() + "\r\n" + own.String() + "\r\n")
	flipped := slices.Clone(whole)
	flipped[len(whole)/2] ^= 1
	for _, bad := range [][]string{
		{"is encrypted; give --identity", file},
		{"encrypted for another key", file, "--identity", write(stranger.String())},
		{"not a secret key", file, "--identity", own.Recipient().String()},
		{"not a secret key", file, "--identity", own.String()[:60]},
		{"no such file", file, "--identity", "missing.key"},
		{"cut off or damaged", write(string(whole[:len(whole)-1])), "--identity", keyFile},
		{"cut off or damaged", write(string(whole[:50])), "--identity", keyFile},
		{"cut off or damaged", write(string(flipped)), "--identity", keyFile},
	} {
		dir := filepath.Join(t.TempDir(), "data")
		output, code := harness.Run(t, append([]string{"restore", "--data-dir", dir}, bad[1:]...)...)
		require.NotZero(t, code)
		require.Contains(t, output, bad[0])
		require.NotContains(t, output, own.String()[:40])
		require.NoDirExists(t, dir)
	}

	restore(t, plain, harness.New(t), "--identity", keyFile)
	restored := harness.New(t, keys("", "")...)
	restore(t, file, restored, "--identity", stranger.String(), "--identity", keyFile)
	restored.Start()
	require.Equal(t, delivered, restored.AwaitLog(delivered.EventID, events.Delivered, 1))
}
