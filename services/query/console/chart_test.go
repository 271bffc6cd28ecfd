package console

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/hookline/hookline/internal/views"
)

func TestChartsWeighAttemptsAndLeaveGaps(t *testing.T) {
	all := charts([]views.Bucket{{Successful: 30, MeanMs: 10, MaxMs: 50}, {}, {Successful: 5, Failed: 5, MeanMs: 50, MaxMs: 2500}}, "1h ago")
	delivered, failed, times := all[0], all[1], all[2]
	require.Equal(t, []string{"35", "87.5% of attempts", "40"}, []string{delivered.Figure, delivered.Caption, delivered.Top})
	require.Equal(t, []float64{25, 75}, []float64{delivered.Columns[0].Y, delivered.Columns[0].Height})
	require.Zero(t, failed.Columns[0].Height)
	require.Equal(t, []string{"20 ms", "slowest 2.5 s"}, []string{times.Figure, times.Caption})
	require.Equal(t, []string{"M0.5 83.3M2.5 16.7", "M0.5 83.3h0M2.5 16.7h0"}, []string{times.Line, times.Dots})
}
