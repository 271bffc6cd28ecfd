package httpsender

import (
	"io"
	"net/http"
	"net/http/httputil"
	"regexp"
	"strconv"
	"strings"
)

var statusLine = regexp.MustCompile(`^[\r\n]*HTTP/\d(?:\.\d)?[ \t]+(\d{3})(?:[ \t]([^\n]*))?\r?\n`)

// readUntidy makes what it can of an answer that net/http refused, or did not get the end of.
// It returns nil unless a whole status line has arrived that is not a 1xx.
func readUntidy(received string) *http.Response {
	for {
		line := statusLine.FindStringSubmatch(received)
		if line == nil || line[1] == "101" { // What follows a 101 is not HTTP.
			return nil
		}
		header, rest := cutHeader(received[len(line[0]):])
		code, _ := strconv.Atoi(line[1])
		if code/100 == 1 {
			received = rest
			continue
		}
		var body io.Reader = strings.NewReader(rest)
		if strings.Contains(strings.ToLower(header.Get("Transfer-Encoding")), "chunked") {
			body = httputil.NewChunkedReader(body)
		}
		return &http.Response{StatusCode: code, Status: line[1] + " " + line[2], Header: header, Body: io.NopCloser(body), ContentLength: -1}
	}
}

// cutHeader reads up to an empty line. It skips lines that are no header, or are cut short.
func cutHeader(text string) (header http.Header, rest string) {
	header = http.Header{}
	for {
		line, after, whole := strings.Cut(text, "\n")
		if !whole || line == "" || line == "\r" {
			return header, after
		}
		if name, value, ok := strings.Cut(line, ":"); ok {
			header.Add(strings.TrimSpace(name), strings.TrimSpace(value))
		}
		text = after
	}
}
