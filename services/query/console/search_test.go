package console

import (
	"context"
	"net/http/httptest"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/hookline/hookline/client"
)

func TestASlowSearchHoldsUpNoRowThatHasTheID(t *testing.T) {
	const scan = 8 * time.Second
	list := func(ctx context.Context, q client.Query) (client.Page[string], error) {
		if q.Filters == "text,rest" {
			select {
			case <-ctx.Done():
				return client.Page[string]{}, ctx.Err()
			case <-time.After(scan):
			}
		}
		return client.Page[string]{Items: []string{q.Filters}}, nil
	}
	for _, c := range []struct {
		query, byID, want, older string
		takes                    time.Duration
	}{
		{"", "id,", "id,rest", "/?cursor=c&match=id", searchPatience},
		{"match=id", "id,", "id,rest", "/?cursor=c&match=id", 0},
		{"match=text", "id,", "text,rest", "/?cursor=c&match=text", scan},
		{"", "", "text,rest", "/?cursor=c", scan},
	} {
		synctest.Test(t, func(t *testing.T) {
			v := &visit{ctx: t.Context(), r: httptest.NewRequestWithContext(t.Context(), "GET", "/?"+c.query, nil)}
			require.NoError(t, v.r.ParseForm())
			s, began := search{byText: "text,", byID: c.byID}, time.Now()
			found, err := runSearch(v, &s, client.Query{Filters: "rest"}, list)
			require.NoError(t, err)
			require.Equal(t, []any{[]string{c.want}, c.takes, c.older}, []any{found.Items, time.Since(began), s.olderLink(v, "c")}, "%+v", c)
		})
	}
}
