package source_test

import (
	"testing"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/stretchr/testify/require"

	"github.com/hookline/hookline/services/ingest/source"
)

func TestPatternsMapSubjects(t *testing.T) {
	for _, c := range []struct{ pattern, stream, subject, want string }{
		{"APP:app.{scheme}.{type}", "APP", "app.acme.order.created", "acme.order.created"},
		{" APP : app.{Scheme}.{TYPE}\r\n", "APP", "app.acme.paid", "acme.paid"},
		{"orders.{type}", "", "orders.order.created", "default.order.created"},
		{"app.*.{type}.{scheme}", "", "app.eu.paid.acme", "acme.paid"},
	} {
		m, err := source.Parse(c.pattern)
		require.NoError(t, err)
		require.Equal(t, c.stream, m.Stream)
		transform, err := server.NewSubjectTransform(m.Transform.Source, m.Transform.Destination)
		require.NoError(t, err)
		got, err := transform.Match(c.subject)
		require.NoError(t, err)
		require.Equal(t, "hookline.sourced."+c.want, got)
	}
}

func TestBadPatternsNameTheirFault(t *testing.T) {
	for pattern, want := range map[string]string{
		"APP": "has no {type}", "app.>": `the part ">"`, "app..{type}": `the part ""`,
		"app.{tenant}.{type}": `the part "{tenant}"`, "{scheme}.{scheme}.{type}": "{scheme} twice",
	} {
		_, err := source.Parse(pattern)
		require.ErrorContains(t, err, want)
	}
}
