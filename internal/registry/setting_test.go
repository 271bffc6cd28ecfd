package registry_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

func TestAValidRetentionOutranksTheFlag(t *testing.T) {
	r := newRig(t)
	for _, text := range []string{"", "soon", "0s", "-1d"} {
		requireInvalid(t, r.SetRetention(t.Context(), admin, text), "value: ")
	}
	require.Equal(t, time.Hour, r.Retention(time.Hour))
	require.NoError(t, r.SetRetention(t.Context(), admin, " 2d "))
	require.Equal(t, 48*time.Hour, r.Retention(time.Hour))
}
