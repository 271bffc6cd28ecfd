package svix

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

// A search for attempts meets again the logs of all earlier pages, if they were created before those attempts.
func TestPagesStayLongWhenASearchRereadsTheEarlierOnes(t *testing.T) {
	const rows = 2 * maxRead
	for name, want := range map[string]struct{ every, pages int }{"all rows": {1, rows / maxLimit}, "few rows": {rows / 4, 2}} {
		in, pages, items := Paging{Limit: maxLimit}, 0, 0
		for done := false; !done; pages++ {
			require.Less(t, pages, want.pages, name)
			p, err := newPage[int](in, true)
			require.NoError(t, err)
			for row, read := rows, 0; row > 0 && p.goesOn(time.Unix(int64(row), 0), &read); row-- {
				if row%want.every == 0 {
					p.offer(placeAt(time.Unix(int64(row), 0), "id"), row, 0)
				}
			}
			out, err := render(p, asIs)
			require.NoError(t, err)
			if items, done = items+len(out.Data), out.Done; !done {
				in.Iterator = *out.Iterator
			}
		}
		require.Equal(t, []int{rows / want.every, want.pages}, []int{items, pages}, name)
	}
}
