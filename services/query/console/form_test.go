package console

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestAFormsFaultIsNamedWithoutItsSecrets(t *testing.T) {
	const url = "https://shop.example/"
	for want, f := range map[string]webhookForm{
		"url: is required":            {},
		"line 2 has no colon":         {URL: url, Headers: "A: b\nCANARY"},
		"line 3 repeats":              {URL: url, Headers: "A: b\n\n A :CANARY"},
		`rateLimit: "1,5"`:            {URL: url, RateLimit: "1,5"},
		`rateLimit: "NaN"`:            {URL: url, RateLimit: "NaN"},
		"maxConcurrency":              {URL: url, MaxConcurrency: "2.5"},
		"colour":                      {URL: url, Overrides: "colour: red"},
		"aliases":                     {URL: url, Overrides: "timeout: &a 5s\nschedule: [*a]"},
		"the limit is":                {URL: url, Overrides: strings.Repeat("#", maxOverrides+1)},
		"metadata: must be an object": {URL: url, Metadata: "plan=gold"},
		`"seats" must be a string`:    {URL: url, Metadata: `{"seats": 3}`},
		"channels: the channel":       {URL: url, Channels: "a\tb"},
		"not a preset":                {URL: url, Preset: "mine"},
	} {
		_, err := f.input()
		require.ErrorContains(t, err, want)
		require.NotContains(t, err.Error(), "CANARY")
	}
}
