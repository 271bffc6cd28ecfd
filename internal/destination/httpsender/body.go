package httpsender

import (
	"bytes"
	"compress/flate"
	"compress/gzip"
	"compress/zlib"
	"errors"
	"io"
	"mime"
	"net/http"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/andybalholm/brotli"
	"github.com/klauspost/compress/zstd"
	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/htmlindex"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/hookline/hookline/internal/destination"
)

const (
	// maxCompressed bounds what is read of a compressed body, and what each of its codings gives.
	maxCompressed = 64 << 10
	// maxCodings is how many are undone, one inside another.
	maxCodings = 2
	// maxZstdWindow is the most that HTTP allows.
	maxZstdWindow = 8 << 20
)

// readBody returns the start of a body as text. What is not as its headers declare is taken for UTF-8.
func readBody(header http.Header, body io.Reader, keep int) string {
	charset, codings := charsetOf(header.Get("Content-Type")), header["Content-Encoding"]
	// With the rest of a character that the limit cuts, Text drops it and does not call it invalid.
	limit := int64(keep + utf8.UTFMax - 1)
	if len(codings) > 0 {
		limit = maxCompressed
	} else if charset != nil {
		limit *= 2 // UTF-16 halves.
	}
	start, _ := io.ReadAll(io.LimitReader(body, limit))
	if len(codings) > 0 {
		names := strings.Split(strings.ToLower(strings.Join(codings, ",")), ",")
		for _, name := range slices.Backward(names[max(0, len(names)-maxCodings):]) {
			if plain, err := decompress(strings.TrimSpace(name), start); err == nil || (len(plain) > 0 && !looksLikeText(start)) {
				start = plain
			}
		}
	}
	if charset != nil && !evidentlyUTF8(start) {
		start, _, _ = transform.Bytes(unicode.BOMOverride(charset.NewDecoder()), start)
	}
	return destination.Text(string(start), keep)
}

// looksLikeText tells plain text from a stream that was cut. Bare deflate and Brotli begin with no mark, so text may decode for a while.
func looksLikeText(data []byte) bool {
	return strings.HasPrefix(http.DetectContentType(data), "text/")
}

// charsetOf returns nil for UTF-8, and for a charset that is missing or unknown.
func charsetOf(contentType string) encoding.Encoding {
	if _, value, ok := strings.Cut(contentType, "="); !ok || strings.EqualFold(value, "utf-8") {
		return nil // The usual answers are spared the parsing.
	}
	_, parameters, _ := mime.ParseMediaType(contentType)
	charset, err := htmlindex.Get(parameters["charset"])
	if err != nil || charset == unicode.UTF8 || charset == encoding.Replacement {
		return nil
	}
	return charset
}

// evidentlyUTF8 reports whether start is UTF-8 beyond ASCII, which text in another charset hardly ever is.
// Some servers declare Latin-1 whatever they send.
func evidentlyUTF8(start []byte) (beyondASCII bool) {
	for utf8.FullRune(start) {
		r, size := utf8.DecodeRune(start)
		if r == utf8.RuneError && size == 1 {
			return false
		}
		start, beyondASCII = start[size:], beyondASCII || size > 1
	}
	return beyondASCII
}

// decompress returns the start of what data stands for, even beside an error.
func decompress(coding string, data []byte) (_ []byte, err error) {
	var plain io.Reader
	switch coding {
	case "gzip", "x-gzip":
		if plain, err = gzip.NewReader(bytes.NewReader(data)); err != nil {
			return nil, err
		}
	case "deflate":
		// Servers differ on whether it has zlib's frame.
		if plain, err = zlib.NewReader(bytes.NewReader(data)); err != nil {
			return inflate(data)
		}
	case "br":
		plain = brotli.NewReader(bytes.NewReader(narrowWindow(data)))
	case "zstd":
		decoder, err := zstd.NewReader(bytes.NewReader(data), zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxWindow(maxZstdWindow))
		if err != nil {
			return nil, err
		}
		defer decoder.Close()
		plain = decoder
	default:
		return nil, errors.ErrUnsupported
	}
	return io.ReadAll(io.LimitReader(plain, maxCompressed))
}

// inflate undoes deflate without a frame. Text can pass for a whole stream, but then goes on after its end.
func inflate(data []byte) ([]byte, error) {
	rest := bytes.NewReader(data)
	plain, err := io.ReadAll(io.LimitReader(flate.NewReader(rest), maxCompressed))
	if err == nil && len(plain) < maxCompressed && rest.Len() > 0 {
		err = flate.CorruptInputError(len(data) - rest.Len())
	}
	return plain, err
}

// narrowWindow lowers a Brotli stream's window to 256 KiB, which leaves that much of its text the same.
// The decoder fills its whole window before it returns anything, and a few bytes can ask for 16 MiB.
func narrowWindow(data []byte) []byte {
	const wide, size, narrowest = 0b0001, 0b1110, 0b0010 // The stream's first four bits.
	if len(data) == 0 || data[0]&wide == 0 || data[0]&size == 0 {
		return data
	}
	return append([]byte{data[0]&^size | narrowest}, data[1:]...)
}
