package poll

import (
	"bytes"
	"crypto/sha256"
	"encoding/base64"
	"encoding/binary"
	"errors"
	"fmt"

	"github.com/hookline/hookline/internal/registry"
	"github.com/hookline/hookline/internal/workqueue"
)

const sumSize = 8

// Cursor names what a page held of each of its webhook's backlogs. The zero value names nothing.
type Cursor [workqueue.Sleeping]workqueue.Bookmark

// ErrCursor is returned for a text that [Cursor.Text] did not make for that webhook.
var ErrCursor = errors.New("was not given by this webhook, or has been changed")

// Text is what a poller gets. It ends in a checksum that covers the webhook, and tells it from a later one with its id.
// That is no secret: whoever may give a cursor may fetch the true one.
func (c Cursor) Text(hook *registry.Webhook) string {
	raw, _ := binary.Append(nil, binary.BigEndian, c)     // It has a fixed size.
	raw = raw[:max(len(bytes.TrimRight(raw, "\x00")), 1)] // The first byte keeps a dash, which reads as a flag, from the start.
	sum := sha256.Sum256(fmt.Appendf(nil, "%s %d %s", hook.Key(), hook.CreatedDate.UnixMicro(), raw))
	return base64.RawURLEncoding.EncodeToString(append(raw, sum[:sumSize]...))
}

// ParseCursor takes the empty text for the zero cursor.
func ParseCursor(hook *registry.Webhook, text string) (c Cursor, err error) {
	if text == "" {
		return c, nil
	}
	raw, _ := base64.RawURLEncoding.DecodeString(text) // Whatever is wrong shows below.
	padded := make([]byte, binary.Size(c))
	copy(padded, raw[:max(len(raw)-sumSize, 0)])
	if _, err := binary.Decode(padded, binary.BigEndian, &c); err != nil || c.Text(hook) != text {
		return Cursor{}, ErrCursor
	}
	return c, nil
}
