package views

import (
	"testing"

	"github.com/jackc/pgx/v5"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestAPasswordIsNotTakenForTheHostOrTheDatabase(t *testing.T) {
	for text, want := range map[string]bool{
		"postgres://ann:2026/Winter@db/hookline": true, "postgres://ann:2026/Winter@db": true,
		"postgres://ann:p@ss@db/hookline": true, "postgres://ann:p@ss/word@db:5432": true,
		"postgres://ann:2026#Winter@db/hookline": false, "postgres://ann:2026%2FWinter@db/hookline": false,
		"postgres://ann:pw@db/shop@eu": false, "postgres://db/shop%40eu": false, "host=/run/pg@16 dbname=shop@eu": false,
	} {
		config, err := pgx.ParseConfig(text)
		require.NoError(t, err)
		assert.Equal(t, want, holdsCutPassword(config), text)
	}
}
