package console

import (
	"net/http/httptest"
	"regexp"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestAnyAccentCanBeRead(t *testing.T) {
	require.InDelta(t, 4.54, contrast(color{0x76, 0x76, 0x76}, white), 0.01, "the lightest grey that WCAG allows on white")
	for _, digits := range []string{"fff", "000", "ffe600", "0a7d55", "777777", "00008b"} {
		w, r := httptest.NewRecorder(), httptest.NewRequestWithContext(t.Context(), "GET", "/", nil)
		r.SetPathValue("color", digits)
		serveAccent(w, r)
		var colors []color
		for _, written := range regexp.MustCompile(`#(\w{6})`).FindAllStringSubmatch(w.Body.String(), -1) {
			c, _ := parseColor(written[1])
			colors = append(colors, c)
		}
		given, _ := parseColor(digits)
		require.Equal(t, given, colors[0])
		for i, background := range []color{given, lightSunken, darkSunken} {
			require.GreaterOrEqual(t, contrast(colors[i+1], background), minContrast, digits)
		}
	}
}
