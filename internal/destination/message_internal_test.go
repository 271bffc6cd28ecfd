package destination

import (
	"net/http"
	"net/url"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestAHeaderIsWrittenAsTypedInPlaceOfItsLike(t *testing.T) {
	header := http.Header{"Accept": {"*/*"}, "Content-Type": {"application/json"}, "User-Agent": {"Hookline/1"}}
	for _, name := range []string{"ACCEPT", "appKey", "content-type", "user-agent"} {
		setAsTyped(header, name, []string{"own"})
	}
	var wire strings.Builder
	require.NoError(t, (&http.Request{URL: &url.URL{Host: "h"}, Header: header}).Write(&wire))
	require.Equal(t, "GET / HTTP/1.1\r\nHost: h\r\nACCEPT: own\r\nappKey: own\r\ncontent-type: own\r\nuser-agent: own\r\n\r\n", wire.String())
}
