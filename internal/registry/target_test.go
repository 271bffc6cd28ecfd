package registry

import (
	"net/url"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/hookline/hookline/events"
)

func TestARequestsTargetIsTheURLAsGiven(t *testing.T) {
	for given, want := range map[string]string{
		"":                                    "/",
		"/h?shop=café&q={a|b}":                "/h?shop=caf%C3%A9&q={a|b}",
		"?":                                   "/?",
		"/a%2Fb?z=1&sig=x%2By%3D&z=2&flag":    "/a%2Fb?z=1&sig=x%2By%3D&z=2&flag",
		"//a/../b;c=[d]/%41%2f+@?q=%zz#cut":   "//a/../b;c=[d]/%41%2f+@?q=%zz",
		"/a%2Fb/é|{x}?next=https://u:p@other": "/a%2Fb/%C3%A9%7C%7Bx%7D?next=https://u:p@other",
	} {
		text := "HTTPS://shop.example" + given
		target, err := parseTarget(text)
		require.NoError(t, err)
		escapeTarget(target, text)
		require.Equal(t, want, target.RequestURI())
	}
}

var masks = map[string]string{
	"https://shop.example/a@b?c=d:e@f":   "https://shop.example/a@b?c=d:e@f",
	"https://user:p%40ss@shop.example/h": "https://user:xxxxx@shop.example/h",
	"https://user:p@s:s@[::1]:8443":      "https://user:xxxxx@[::1]:8443",
	"https://:password@shop.example":     "https://:xxxxx@shop.example",
	"https://token@shop.example":         "https://xxxxx@shop.example",
	"https://token:@shop.example":        "https://xxxxx@shop.example",
	"https://@shop.example":              "https://@shop.example",
}

func TestTheCredentialOfAURLIsMasked(t *testing.T) {
	for given, want := range masks {
		require.Equal(t, want, maskURL(given))
	}
}

// Whatever net/url takes for the credential must be gone, and nothing else.
func FuzzMaskURL(f *testing.F) {
	for given := range masks {
		f.Add(given)
	}
	f.Fuzz(func(t *testing.T, text string) {
		masked := maskURL(text)
		target, err := parseTarget(text)
		if err != nil {
			return
		}
		want, err := url.Parse(text)
		require.NoError(t, err)
		if password, _ := target.User.Password(); password != "" {
			want.User = url.UserPassword(target.User.Username(), events.Masked)
		} else if target.User.String() != "" {
			want.User = url.User(events.Masked)
		}
		got, err := url.Parse(masked)
		require.NoError(t, err)
		require.Equal(t, want, got)
	})
}
