package httpsender_test

import (
	"bytes"
	"compress/flate"
	"compress/gzip"
	"compress/zlib"
	"io"
	"runtime"
	"strings"
	"testing"

	"github.com/andybalholm/brotli"
	"github.com/klauspost/compress/zstd"
	"github.com/stretchr/testify/require"

	"github.com/hookline/hookline/internal/destination/httpsender"
)

// compress takes a Content-Encoding, or "bare" for deflate without zlib's frame.
func compress(t *testing.T, coding, text string) string {
	var out bytes.Buffer
	var w io.WriteCloser
	var err error
	switch coding {
	case "gzip":
		w = gzip.NewWriter(&out)
	case "deflate":
		w = zlib.NewWriter(&out)
	case "bare":
		w, err = flate.NewWriter(&out, flate.BestSpeed)
	case "br":
		w = brotli.NewWriterOptions(&out, brotli.WriterOptions{Quality: 2, LGWin: 24})
	case "zstd":
		w, err = zstd.NewWriter(&out, zstd.WithWindowSize(1<<20))
	}
	require.NoError(t, err)
	_, err = io.WriteString(w, text)
	require.NoError(t, err)
	require.NoError(t, w.Close())
	return out.String()
}

func bodyShown(t *testing.T, header, body string) string {
	address, _ := canned(t, "HTTP/1.1 400 No\r\n"+header+"\r\n\r\n"+body)
	outcome := newSender(t, httpsender.Config{}).Send(t.Context(), post(t, address))
	require.Equal(t, 400, outcome.StatusCode)
	return outcome.Response
}

func TestABodyIsReadAsItsHeadersDeclare(t *testing.T) {
	const french, latin1, limit = "Clé erronée", "Cl\xe9 erron\xe9e", httpsender.MaxResponse
	const charset, coding = "Content-Type: text/plain; charset=", "Content-Encoding: "
	zipped := compress(t, "gzip", french)
	for _, c := range []struct{ header, body, want string }{
		{charset + "ISO-8859-1", latin1, french},
		{`Content-Type: text/html;CHARSET="windows-1251";x=y`, "\xcd\xe5\xf2", "Нет"},
		{charset + "Shift_JIS", "\x83\x47\x83\x89\x81\x5b", "エラー"},
		{charset + "utf-16", "\xfe\xff\x00n\x00o", "no"},
		{charset + "utf-16le", strings.Repeat("a\x00", 2*limit), strings.Repeat("a", limit)},
		{charset + "latin1", "a" + strings.Repeat("\xe9", limit), "a" + strings.Repeat("é", limit/2-1)},
		{charset + "latin1", french, french},
		{charset + "latin1", strings.Repeat("€", limit), strings.Repeat("€", limit/3)},
		{charset + "UTF-8", latin1, "Cl\uFFFD erron\uFFFDe"},
		{charset + "unheard-of", "plain", "plain"},
		{charset + "iso-2022-kr", "plain", "plain"},
		{coding + "gzip", zipped, french},
		{coding + "X-GZIP", zipped[:len(zipped)-4], french},
		{coding + "deflate", compress(t, "deflate", french), french},
		{coding + "deflate", compress(t, "bare", french), french},
		{coding + "br", compress(t, "br", french), french},
		{coding + "zstd", compress(t, "zstd", french), french},
		{coding + "gzip, br", compress(t, "br", zipped), french},
		{coding + "gzip\r\n" + coding + "identity", zipped, french},
		{coding + "gzip\r\n" + charset + "latin1", compress(t, "gzip", latin1), french},
		{coding + "gzip", compress(t, "gzip", ""), ""},
		{coding + "br", "not compressed", "not compressed"},
		{coding + "zstd", "not compressed", "not compressed"},
		{coding + "deflate", "not compressed", "not compressed"},
		{coding + "utf-8", french, french},
	} {
		require.Equal(t, c.want, bodyShown(t, c.header, c.body), c.header)
	}
}

func TestACompressionBombIsUnpackedOnlyAtItsStart(t *testing.T) {
	const size = 16 << 20
	huge := strings.Repeat("a", size)
	for _, coding := range []string{"gzip", "deflate", "br", "zstd"} {
		bomb := compress(t, coding, huge)
		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		require.Equal(t, huge[:httpsender.MaxResponse], bodyShown(t, "Content-Encoding: "+coding, bomb), coding)
		runtime.ReadMemStats(&after)
		require.Less(t, after.TotalAlloc-before.TotalAlloc, uint64(size/2), coding)
	}
}

// Deflate without a frame and Brotli have no mark, so much text is the start of a valid stream.
func TestPlainTextStaysWhateverCodingItDeclares(t *testing.T) {
	for _, coding := range []string{"deflate", "br"} {
		for first := ' '; first <= '~'; first++ {
			body := string(first) + `"error": "Signature is not valid", "hint": "clé erronée"}`
			require.Equal(t, body, bodyShown(t, "Content-Encoding: "+coding, body), coding)
		}
	}
}
