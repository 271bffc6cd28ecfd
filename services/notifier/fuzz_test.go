package notifier

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

func FuzzParseRelay(f *testing.F) {
	f.Add("smtps://user:", "@mail.example:465")
	f.Add("smtp://", "/x@[::1]:0")
	f.Fuzz(func(t *testing.T, before, after string) {
		r, err := parseRelay(before+"CANARY"+after, nil)
		if err != nil {
			require.NotContains(t, strings.ToUpper(err.Error()), "CANARY")
			return
		}
		require.NotEmpty(t, r.host)
		require.True(t, r.port >= 1 && r.port <= 65535)
	})
}
