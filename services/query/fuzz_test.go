package query

import (
	"bytes"
	"reflect"
	"testing"

	"github.com/go-json-experiment/json"
	"github.com/stretchr/testify/require"

	"github.com/hookline/hookline/internal/app"
	"github.com/hookline/hookline/internal/app/publish"
)

// Any body of any route is read, or refused in words that name no Go type. A payload comes out as it went in.
func FuzzBody(f *testing.F) {
	var bodies []reflect.Type
	for _, r := range (&Service{cfg: Config{Config: app.Config{Publisher: &publish.Publisher{}}}}).routes() {
		if r.handler.in != nil {
			f.Add(uint8(len(bodies)), []byte(r.example))
			bodies = append(bodies, r.handler.in)
		}
	}
	f.Fuzz(func(t *testing.T, which uint8, body []byte) {
		into := reflect.New(bodies[int(which)%len(bodies)]).Interface()
		if err := json.Unmarshal(body, into, optionsFor(into)); err != nil {
			if !bytes.Contains(body, []byte("query")) {
				require.NotContains(t, describe(err), "query.")
			}
		} else if event, ok := into.(*eventInput); ok {
			require.True(t, bytes.Contains(body, event.Data.value))
		}
	})
}
