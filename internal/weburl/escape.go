package weburl

import (
	"net/url"
	"regexp"
)

var (
	writtenPath = regexp.MustCompile(`^[^/]*//[^/?#]*([^?#]*)`)
	// escapedOrForbidden matches an escape, or else a character that RFC 3986 allows in no path or query.
	escapedOrForbidden = regexp.MustCompile(`%[0-9A-Fa-f]{2}|[^A-Za-z0-9\-._~!$&'()*+,;=:@/?]`)
)

// Escape makes the path and query of target valid by RFC 3986, and leaves as it was written all that
// already is. target has a host, and is what [url.Parse] made of text.
func Escape(target *url.URL, text string) {
	// Given one unescaped character, net/url would encode the whole path anew and turn %2F into /.
	target.RawPath = escape(writtenPath.FindStringSubmatch(text)[1])
	// net/url would send the query raw, which strict servers answer with 400.
	target.RawQuery = escape(target.RawQuery)
}

func escape(text string) string {
	return escapedOrForbidden.ReplaceAllStringFunc(text, func(found string) string {
		if found[0] == '%' && len(found) > 1 {
			return found
		}
		return url.PathEscape(found)
	})
}
