package httpsender_test

import (
	"io"
	"net"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/hookline/hookline/internal/destination"
	"github.com/hookline/hookline/internal/destination/httpsender"
	"github.com/hookline/hookline/internal/porttest"
	"github.com/hookline/hookline/policy"
)

func silent(conn net.Conn) { _, _ = io.Copy(io.Discard, conn) }

func TestABrokenConnectionIsExplainedWithoutTheRequest(t *testing.T) {
	answering := func(answer string) string {
		address, _ := canned(t, answer)
		return address
	}
	cases := map[string]string{
		"closed the connection without an answer": answering(""),
		"no valid status code":                    answering("HTTP/1.1 000 Zero\r\n\r\n"),
		"headers exceeded":                        answering("HTTP/1.1 103 Hints\r\nX: " + strings.Repeat("a", 100<<10) + "\r\n\r\n"),
		"malformed MIME header":                   answering("HTTP/1.1 103 Hints\r\nCANARY\r\n\r\n"),
		"malformed HTTP status code":              answering("POST /h?token=CANARY HTTP/1.1\r\n\r\n"),
	}
	cases["connection refused"] = "http://" + porttest.Address(t)

	for want, address := range cases {
		result := newSender(t, httpsender.Config{}).Send(t.Context(), post(t, address+"/h?token=CANARY"))
		require.Equal(t, policy.Outcome{Failure: policy.FailureConnection}, result.Outcome, want)
		require.Contains(t, result.ReasonPhrase, want)
		require.NotContains(t, result.ReasonPhrase, "CANARY")
		require.False(t, result.Unanswered)
	}
}

func TestSilenceIsATimeout(t *testing.T) {
	request := post(t, "http://"+listen(t, silent))
	request.Timeout = brief
	require.Equal(t, destination.Outcome{Outcome: policy.Outcome{Failure: policy.FailureTimeout}, ReasonPhrase: "no answer within 500ms", Unanswered: true},
		newSender(t, httpsender.Config{}).Send(t.Context(), request))
}
