package yamltext_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/hookline/hookline/internal/yamltext"
)

func TestErrorsSayWhatToMend(t *testing.T) {
	for content, want := range map[string]string{
		"```yaml\na: 1\n```":       "line 1: has a Markdown fence; remove it",
		"a:\u00a01\nb: 2":          "line 1: has a no-break space after the colon; type a plain one",
		"// ours\n{\"a\": 1}":      "line 1: a comment begins with #, not with //",
		"a: 1\n---\nb: 2":          "line 3: a second document begins; remove the --- before it",
		"password: *s3cret":        "a value begins with *; put it in quotes",
		"a:\n  b: 1\n\tc: s3cret ": "is not YAML: line 2: found a tab character that violates indentation",
	} {
		_, err := yamltext.Parse([]byte(content))
		assert.EqualError(t, err, want)
	}
}

func TestEmptyDocumentsAreNone(t *testing.T) {
	root, err := yamltext.Parse([]byte("# nothing\n---\n"))
	require.NoError(t, err)
	assert.Nil(t, root)

	root, err = yamltext.Parse([]byte("---\na: 1\n---\n"))
	require.NoError(t, err)
	assert.Equal(t, "a", root.Content[0].Value)
}
