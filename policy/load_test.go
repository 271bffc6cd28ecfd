package policy_test

import (
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/hookline/hookline/policy"
)

func saved(t *testing.T, content string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "policy")
	require.NoError(t, os.WriteFile(path, []byte(content), 0o600))
	return path
}

func TestFilesLoadAsPeopleSaveThem(t *testing.T) {
	const clean = `{"preset":"sns","schedule":["1s","2d"],"outcomes":{"404":"retry"},"retryAfter":{"on":["429"]}}`
	const asYAML = "# ours\npreset: sns\n\nschedule: [1s, 2d]\noutcomes:\n  404: retry\nretryAfter:\n  on: [429]\n"
	for name, content := range map[string]string{
		"JSON":               clean,
		"JSON with tabs":     "\ufeff" + strings.NewReplacer(",", ",\r\n\t", "{", "{\r\n\t", ":", ":\t").Replace(clean),
		"YAML":               asYAML,
		"YAML from Notepad":  "\ufeff" + strings.ReplaceAll(asYAML, "\n", "\r\n"),
		"YAML with a marker": "---\n" + asYAML,
	} {
		got, err := policy.Load(saved(t, content))
		require.NoError(t, err, name)
		assert.Equal(t, resolve(t, clean), got, name)
	}
}

func TestANumberMayBeQuoted(t *testing.T) {
	got, err := policy.Load(saved(t, "jitter: '0.25'\ndisableAfter: {consecutiveFailures: '10'}"))
	require.NoError(t, err)
	assert.Equal(t, resolve(t, `{"jitter":0.25,"disableAfter":{"consecutiveFailures":10}}`), got)
}

func TestLoadNamesTheCause(t *testing.T) {
	for path, want := range map[string]string{
		"standrad":                            "neither a preset (loyale, standard, sns, shopify, github, svix) nor a file",
		t.TempDir():                           "directory",
		saved(t, "# nothing\n"):               "holds no policy",
		saved(t, "timeout: 5"):                `policy.timeout: "5" is not a duration`,
		saved(t, "schedule: [1ms]"):           "policy.schedule[0]",
		saved(t, "schedule: [1s"):             "line 1",
		saved(t, strings.Repeat("#", 70_000)): "64 KiB at most",
	} {
		_, err := policy.Load(path)
		assert.ErrorContains(t, err, want)
	}
}

func TestLoadSpecSendsOnlyWhatWasWritten(t *testing.T) {
	for source, want := range map[string]string{"GitHub": `{"preset":"github"}`, saved(t, "window: null\ntimeout: 2s"): `{"timeout":"2s","window":null}`} {
		spec, err := policy.LoadSpec(source)
		require.NoError(t, err)
		got, err := json.Marshal(spec)
		require.NoError(t, err)
		assert.JSONEq(t, want, string(got))
	}
}
