package weburl_test

import (
	"net/url"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/hookline/hookline/internal/weburl"
)

var targets = map[string]string{
	"":                                    "/",
	"?":                                   "/?",
	"/h?shop=café&q={a|b}":                "/h?shop=caf%C3%A9&q=%7Ba%7Cb%7D",
	"/a%2Fb?z=1&sig=x%2By%3D&z=2&flag":    "/a%2Fb?z=1&sig=x%2By%3D&z=2&flag",
	"//a/../b;c=[d]/%41%2f+@?q=%zz#cut":   "//a/../b;c=%5Bd%5D/%41%2f+@?q=%25zz",
	"/a%2Fb/é|{x}?next=https://u:p@other": "/a%2Fb/%C3%A9%7C%7Bx%7D?next=https://u:p@other",
	"/?a[]=\"<\\^`>\"&b=5%&c=%4&d=?/€":    "/?a%5B%5D=%22%3C%5C%5E%60%3E%22&b=5%25&c=%254&d=?/%E2%82%AC",
}

func TestARequestsTargetIsTheURLAsGivenWhereThatIsValid(t *testing.T) {
	for given, want := range targets {
		text := "HTTPS://ann:pw@shop.example" + given
		target, err := url.Parse(text)
		require.NoError(t, err)
		weburl.Escape(target, text)
		require.Equal(t, want, target.RequestURI())
	}
}

func FuzzEscape(f *testing.F) {
	for given := range targets {
		f.Add(given)
	}
	f.Fuzz(func(t *testing.T, rest string) {
		text := "https://shop.example/" + rest
		if target, err := url.Parse(text); err == nil {
			weburl.Escape(target, text)
			require.Regexp(t, `^/([\w.~!$&'()*+,;=:@/?-]|%[[:xdigit:]]{2})*$`, target.RequestURI())
		}
	})
}
