package registry

import (
	"net/url"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/hookline/hookline/events"
)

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
