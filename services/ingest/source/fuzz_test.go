package source_test

import (
	"testing"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/stretchr/testify/require"

	"github.com/hookline/hookline/services/ingest/source"
)

// A pattern that is accepted is one that NATS accepts.
func FuzzParse(f *testing.F) {
	for _, seed := range []string{"APP:app.{scheme}.{type}", "app.*.{TYPE}.{scheme}", " orders.{type} "} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		if m, err := source.Parse(text); err == nil {
			_, err := server.NewSubjectTransform(m.Transform.Source, m.Transform.Destination)
			require.NoError(t, err)
		}
	})
}
