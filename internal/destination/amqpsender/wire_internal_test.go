package amqpsender

import (
	"bufio"
	"encoding/binary"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

func frame(kind byte, payload string) string {
	return string(binary.BigEndian.AppendUint32([]byte{kind, 0, 1}, uint32(len(payload)))) + payload + "\xce"
}

func TestTheLibraryGetsOnlyWhatAPublisherExpects(t *testing.T) {
	const basicAck, seventh, far = "\x00\x3c\x00\x50", "\x00\x00\x00\x00\x00\x00\x00\x07", "\x7f\xff\xff\xff\xff\xff\xff\xff"
	w := &wire{}
	w.published.Store(7)
	next := func(sent string) (string, error) {
		passed, err := w.next(bufio.NewReader(strings.NewReader(sent)))
		return string(passed), err
	}
	for sent, want := range map[string]string{
		frame(methodFrame, basicAck+seventh+"\x01"):           frame(methodFrame, basicAck+seventh+"\x01"),
		frame(heartbeatFrame, ""):                             frame(heartbeatFrame, ""),
		frame(headerFrame, "\x00\x3c\x00\x00"+far+"\x00\x00"): frame(headerFrame, "\x00\x3c"+strings.Repeat("\x00", 12)),
		frame(bodyFrame, "returned"):                          "",
	} {
		passed, err := next(sent)
		require.NoError(t, err)
		require.Equal(t, want, passed)
	}
	for name, sent := range map[string]string{
		"a confirm of what was never sent": frame(methodFrame, basicAck+far+"\x01"),
		"one behind a valid one":           frame(methodFrame, basicAck+seventh+"\x01\xce"+frame(methodFrame, basicAck+far+"\x01")),
		"a field longer than its frame":    frame(methodFrame, "\x00\x14\x00\x0b\x7f\xff\xff\xff"),
		"a field cut short":                frame(methodFrame, "\x00\x14\x00\x0b\x00"),
		"a delivery":                       frame(methodFrame, "\x00\x3c\x00\x3c"),
		"no method":                        frame(methodFrame, ""),
		"a short header":                   frame(headerFrame, "\x00"),
		"another protocol":                 "AMQP\x00\x01\x00\x00",
	} {
		_, err := next(sent)
		require.ErrorIs(t, err, errNotAMQP, name)
	}
}
