package httpsender_test

import (
	"bufio"
	"crypto/tls"
	"io"
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/hookline/hookline/internal/certs/certstest"
	"github.com/hookline/hookline/internal/destination/httpsender"
)

// Go's own server cannot renegotiate, so the receiver is OpenSSL's, steered through its terminal.
func TestAReceiverMayAskForASecondHandshake(t *testing.T) {
	if _, err := exec.LookPath("openssl"); err != nil && os.Getenv("CI") != "true" {
		t.Skip("openssl is not installed")
	}
	id := certstest.New(t)
	server := exec.CommandContext(t.Context(), "openssl", "s_server",
		"-accept", "127.0.0.1:0", "-naccept", "1", "-tls1_2", "-msg", "-cert", id.CertFile, "-key", id.KeyFile)
	keys, err := server.StdinPipe()
	require.NoError(t, err)
	screen, err := server.StdoutPipe()
	require.NoError(t, err)
	require.NoError(t, server.Start())
	t.Cleanup(func() { _ = server.Wait() })
	lines := bufio.NewScanner(screen)
	await := func(start, end string) string {
		for lines.Scan() {
			if rest, ok := strings.CutPrefix(lines.Text(), start); ok && strings.HasSuffix(rest, end) {
				return rest
			}
		}
		return ""
	}

	request := post(t, "https://"+await("ACCEPT ", ""))
	go func() {
		await("POST ", "")
		_, _ = io.WriteString(keys, "R\n")
		await(">>> ", "Finished")
		_, _ = io.WriteString(keys, "HTTP/1.1 204 No Content\r\n\r\n")
	}()
	require.Equal(t, answered(204, "No Content", ""), newSender(t, httpsender.Config{TLS: &tls.Config{RootCAs: id.Pool}}).Send(t.Context(), request))
}
