package svix

import (
	"io"
	"net/http"
	"net/http/httptest"
	"net/url"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

func TestWhatFollowsAFailedRequest(t *testing.T) {
	const giveUp = time.Duration(-1)
	for name, c := range map[string]struct {
		err  error
		try  int
		want time.Duration
	}{
		"a 429 waits as long as it asks":     {&answerError{status: 429, retryAfter: 90 * time.Second}, 1, 90 * time.Second},
		"or else twice as long each time":    {&answerError{status: 429}, 3, 4 * time.Second},
		"up to half a minute":                {&answerError{status: 429}, 19, 30 * time.Second},
		"but not for ever":                   {&answerError{status: 429}, 20, giveUp},
		"nor for a day":                      {&answerError{status: 429, retryAfter: 24 * time.Hour}, 1, giveUp},
		"a 503 is tried again":               {&answerError{status: 503}, 4, 8 * time.Second},
		"a few times":                        {&answerError{status: 503}, 5, giveUp},
		"as is a connection that broke":      {noAnswerError{io.ErrUnexpectedEOF}, 1, time.Second},
		"an operation that it lacks, never":  {&answerError{status: 501}, 1, giveUp},
		"a token that it refuses, neither":   {&answerError{status: 401}, 1, giveUp},
		"https to a server of http, neither": {noAnswerError{http.ErrSchemeMismatch}, 1, giveUp},
	} {
		wait, again := retryWait(c.err, c.try)
		if !again {
			wait = giveUp
		}
		require.Equal(t, c.want, wait, name)
	}
}

func TestAListThatIsNotSvixsIsAnError(t *testing.T) {
	for body, want := range map[string]string{
		`<html>`: "not one of Svix's API",
		`{}`:     "not a list",
		`{"data": [], "done": false, "iterator": "same"}`: "no new iterator",
		`{"data": [], "done": false, "iterator": null}`:   "no new iterator",
	} {
		server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, body) }))
		t.Cleanup(server.Close)
		source, err := NewSource(server.URL, "token")
		require.NoError(t, err)
		_, err = list[application](t.Context(), source, "/app", url.Values{})
		require.ErrorContains(t, err, want)
	}
}
