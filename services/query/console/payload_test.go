package console

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

func shown(text string) string {
	var all strings.Builder
	for _, s := range highlight(text) {
		all.WriteString(s.Text)
	}
	return all.String()
}

func TestAPayloadIsIndentedAndNotRewritten(t *testing.T) {
	for text, want := range map[string]string{
		` {"b" :1.10, "b":[ ],"a":[1e400,{"\u00e9":", :"}]} `: "{\n  \"b\": 1.10,\n  \"b\": [],\n  \"a\": [\n    1e400,\n    {\n      \"\\u00e9\": \", :\"\n    }\n  ]\n}",

		"\"a\u202eb\"":        `"a\u202eb"`,
		`{"cut":[1,`:          `{"cut":[1,`,
		"502 503":             "502 503",
		"one\r\ntwo\x1b[0m\n": "one\ntwo\\x1b[0m\n",
	} {
		require.Equal(t, want, shown(text))
	}
}

func TestAHugeOrDeepPayloadMakesASmallPage(t *testing.T) {
	require.True(t, strings.HasSuffix(shown(`"`+strings.Repeat("a", 1<<20)+`"`), "and 960 KiB more"))
	deep := strings.Repeat("[", 9000) + strings.Repeat("]", 9000)
	require.Less(t, len(shown(deep)), 40*len(deep))
}
