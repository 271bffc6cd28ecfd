package httpsender

import (
	"net/http"
	"strings"
)

// setAsTyped sets a header under exactly this name, in place of one that differs in letter case alone.
func setAsTyped(header http.Header, name string, values []string) {
	for other := range header {
		if strings.EqualFold(other, name) {
			delete(header, other)
		}
	}
	if strings.EqualFold(name, "User-Agent") {
		header["User-Agent"] = nil // Without this key, net/http adds its own.
	}
	header[name] = values
}
