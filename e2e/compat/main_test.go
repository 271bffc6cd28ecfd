// Package compat_test holds each build to Hookline's two promises: it opens the
// data dirs and audit exports of every earlier version, and its API still serves their clients.
//
// testdata has a folder for each version. To add one, from the binary as it is now:
//
//	go test ./e2e/compat -update=1.2.0
//
// A folder is never changed once its version is released.
package compat_test

import (
	"encoding/json"
	"flag"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/hookline/hookline/e2e/harness"
)

var update = flag.String("update", "", "write testdata/`VERSION` from the present build, before the tests run")

// The files of a version.
const (
	dataFile     = "data.zip"
	exportFile   = "audit.jsonl"
	documentFile = "openapi.json"
	manifestFile = "manifest.json"
)

// The things in every data dir that the tests use by name.
const (
	scheme         = "acme"
	waitingEvent   = "waits"
	waitingPayload = `{"z":1, "id":9007199254740993,"p":1.10,"s":"<b>&é😀"}`
	pausedEvent    = "paused"
	pausedWebhook  = "/api/Webhook/00000000-0000-4000-8000-000000000001"
	failedEvent    = "fails"
	// The subjects are in the data dirs from 0.2.3 on.
	erasedSubject = "customer-1"
	keptSubject   = "customer-2"
	headerValue   = "a-header-of-no-value"
	urlPassword   = "a-password-of-no-value"
)

// manifest is what a version said of its own data. Its credentials guard nothing else.
type manifest struct {
	EncryptionKey string `json:"encryptionKey"`
	Token         string `json:"token"`
	Secret        string `json:"secret"`
	AuditKey      string `json:"auditKey"`
	// Cursor is that of a page which its poller has yet to acknowledge. The data dirs have one from 0.2.4 on.
	Cursor string `json:"cursor,omitempty"`
	// Answers are the API's, by path, and Verdict is that of `audit verify`.
	Answers map[string]json.RawMessage `json:"answers"`
	Verdict verdict                    `json:"verdict"`
}

type verdict struct {
	Facts       int `json:"facts"`
	Logs        int `json:"logs"`
	Attempts    int `json:"attempts"`
	OpenLogs    int `json:"openLogs"`
	PartialLogs int `json:"partialLogs"`
}

func TestMain(m *testing.M) {
	// These tests mostly wait, so the default of one a core would idle. -parallel still outranks this.
	_ = flag.Set("test.parallel", "10")
	m.Run()
}

// eachVersion runs test on every folder of testdata. It is parallel, and so comes after an update.
func eachVersion(t *testing.T, test func(t *testing.T, dir string, m manifest)) {
	t.Parallel()
	versions, err := os.ReadDir("testdata")
	require.NoError(t, err)
	require.NotEmpty(t, versions)
	for _, version := range versions {
		t.Run(version.Name(), func(t *testing.T) {
			dir, err := filepath.Abs(filepath.Join("testdata", version.Name()))
			require.NoError(t, err)
			test(t, dir, read[manifest](t, filepath.Join(dir, manifestFile)))
		})
	}
}

func read[T any](t *testing.T, path string) T {
	content, err := os.ReadFile(path)
	require.NoError(t, err)
	return decode[T](t, content)
}

func decode[T any](t *testing.T, content []byte) (value T) {
	require.NoError(t, json.Unmarshal(content, &value), "%.500s", content)
	return value
}

// verify requires that exports are whole, are signed by key, and show no breach.
func verify(t *testing.T, key string, files ...string) verdict {
	output, code := harness.Run(t, append([]string{"audit", "verify", "--json", "--key=" + key}, files...)...)
	require.Zero(t, code, output)
	return decode[verdict](t, []byte(output))
}
