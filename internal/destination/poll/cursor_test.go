package poll_test

import (
	"testing"
	"time"

	"github.com/google/uuid"
	"github.com/stretchr/testify/require"

	"github.com/hookline/hookline/internal/destination/poll"
	"github.com/hookline/hookline/internal/registry"
)

func TestACursorIsReadOnlyWholeAndByItsOwnWebhook(t *testing.T) {
	webhook := func(scheme string, id uuid.UUID, created int64) *registry.Webhook {
		hook := new(registry.Webhook)
		hook.SchemeID, hook.ID, hook.CreatedDate = scheme, id, time.UnixMicro(created)
		return hook
	}
	hook := webhook("a", uuid.Max, 1)
	for _, cursor := range []poll.Cursor{{}, {{Count: 1000, Last: 7, All: 1 << 63}}, {2: {Count: 1, Last: 1, All: 1}}} {
		text := cursor.Text(hook)
		require.Regexp(t, `^A[\w-]{11,82}$`, text)
		read, err := poll.ParseCursor(hook, text)
		require.NoError(t, err)
		require.Equal(t, cursor, read)

		for _, other := range []*registry.Webhook{webhook("b", uuid.Max, 1), webhook("a", uuid.Nil, 1), webhook("a", uuid.Max, 2)} {
			_, err = poll.ParseCursor(other, text)
			require.ErrorIs(t, err, poll.ErrCursor)
		}
		for i := range text {
			for _, garbled := range []string{text[:i+1] + text, text[:i] + string(text[i]^1) + text[i+1:], text[:i] + text[i+1:]} {
				_, err = poll.ParseCursor(hook, garbled)
				require.ErrorIs(t, err, poll.ErrCursor, garbled)
			}
		}
	}
}
