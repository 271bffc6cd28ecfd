package views_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/hookline/hookline/events"
	"github.com/hookline/hookline/internal/views"
	"github.com/hookline/hookline/internal/views/viewstest"
)

func TestADateEqualsItsWholeDay(t *testing.T) {
	viewstest.OnEach(t, func(t *testing.T, fresh func(*testing.T) views.Config) {
		store := viewstest.Open(t, fresh(t))
		for name, offset := range map[string]time.Duration{
			"before": -time.Microsecond, "first": 0, "last": 24*time.Hour - time.Microsecond, "after": 24 * time.Hour,
		} {
			request, at := requested("a", name), viewstest.Epoch.Add(offset)
			attempt := attempted(request, 503, 1)
			request.Time, attempt.Time, attempt.Data.(*events.DeliveryAttempted).NextAttemptDate = at, at, at
			viewstest.Apply(t, store, request, attempt)
		}
		viewstest.Apply(t, store, requested("null", "has no next attempt"))
		found := func(scheme, filters string) (names []string) {
			for _, log := range pageOf(t, store, views.LogQuery{Scheme: scheme, Filters: filters}).Logs {
				names = append(names, log.Data)
			}
			return names
		}

		for _, field := range []string{"createdDate", "updatedDate", "nextAttemptDate"} {
			for test, want := range map[string][]string{
				"==2026-03-01":            {"first", "last"},
				"!=2026-03-01":            {"before", "after"},
				"==2026-02-28|2026-03-02": {"before", "after"},
				"==2026-03-01T00:00":      {"first"},
				"<=2026-03-01":            {"before", "first"},
				">2026-03-01":             {"last", "after"},
			} {
				assert.ElementsMatch(t, want, found("a", field+test), field+test)
			}
		}
		assert.Empty(t, found("null", "nextAttemptDate!=2026-03-01"))
	})
}
