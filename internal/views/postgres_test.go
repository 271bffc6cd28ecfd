package views_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/hookline/hookline/internal/views"
	"github.com/hookline/hookline/internal/views/viewstest"
)

func TestNoStartUpParameterIsSentThatAPoolerWouldRefuse(t *testing.T) {
	t.Parallel()
	store := viewstest.Open(t, views.Config{URL: viewstest.PostgresURL(t), RecordID: "record"})
	require.NoError(t, store.Exec(t.Context(), `DO $$ BEGIN
		ASSERT NOT EXISTS (SELECT FROM pg_settings WHERE source = 'client' AND name NOT IN ('application_name', 'client_encoding', 'TimeZone'));
		ASSERT current_schema() = 'hookline';
	END $$`))
}
