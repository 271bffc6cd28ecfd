package amqpsender

import (
	"bufio"
	"encoding/binary"
	"io"
	"sync/atomic"

	"github.com/hookline/hookline/internal/destination/publisher"
	"github.com/hookline/hookline/policy"
)

// A frame is its type, a channel, a size, a payload of that size, and one last byte.
const (
	methodFrame, headerFrame, bodyFrame, heartbeatFrame = 1, 2, 3, 8

	frameHead = 7
	maxFrame  = 128 << 10
)

// method is a class and a method of it.
type method struct{ class, id uint16 }

var ack, nack = method{60, 80}, method{60, 120}

// layouts has what a broker sends to a publisher. A digit is that many bytes; s and L are strings after a length of one byte and of four.
var layouts = map[method]string{
	{10, 10}: "2LLL", {10, 30}: "8", {10, 41}: "s", // The connection's start, tune and open-ok,
	{10, 50}: "2s4", {10, 51}: "", {10, 60}: "s", {10, 61}: "", // and its close, close-ok, blocked and unblocked.
	{20, 11}: "L", {20, 20}: "1", {20, 40}: "2s4", {20, 41}: "", // A channel's open-ok, flow, close and close-ok.
	{85, 11}: "", {60, 50}: "2sss", ack: "9", nack: "9", // select-ok and return.
}

var errNotAMQP = publisher.Refuse(policy.FailureConnection, "the receiver does not answer as a broker of AMQP 0-9-1 does; if it wants TLS, begin the URL with amqps://")

// wire checks a broker's frames. The library would count up to any number that is confirmed, and keep a returned body of any size.
type wire struct{ published atomic.Uint64 }

func (w *wire) next(from *bufio.Reader) ([]byte, error) {
	head, err := from.Peek(frameHead)
	if err != nil {
		return nil, err
	}
	size := binary.BigEndian.Uint32(head[3:])
	if size > maxFrame {
		return nil, errNotAMQP
	}
	frame := make([]byte, frameHead+size+1)
	if _, err := io.ReadFull(from, frame); err != nil {
		return nil, err
	}
	switch payload := frame[frameHead : frameHead+size]; {
	case frame[0] == heartbeatFrame, frame[0] == methodFrame && w.isExpected(payload):
		return frame, nil
	case frame[0] == headerFrame && size >= 12:
		clear(payload[4:12]) // The size of the body, which is left out.
		return frame, nil
	case frame[0] == bodyFrame:
		return nil, nil
	default:
		return nil, errNotAMQP
	}
}

func (w *wire) isExpected(payload []byte) bool {
	if len(payload) < 4 {
		return false
	}
	m, arguments := method{binary.BigEndian.Uint16(payload), binary.BigEndian.Uint16(payload[2:])}, payload[4:]
	if layout, known := layouts[m]; !known || !fills(arguments, layout) {
		return false
	}
	return (m != ack && m != nack) || binary.BigEndian.Uint64(arguments) <= w.published.Load()
}

// fills reports whether the fields end just where their frame does. The library goes by the fields, and would take any rest for further frames.
func fills(arguments []byte, layout string) bool {
	for _, field := range []byte(layout) {
		var size uint64
		switch {
		case field == 's' && len(arguments) >= 1:
			size = 1 + uint64(arguments[0])
		case field == 'L' && len(arguments) >= 4:
			size = 4 + uint64(binary.BigEndian.Uint32(arguments))
		case field == 's', field == 'L':
			return false
		default:
			size = uint64(field - '0')
		}
		if size > uint64(len(arguments)) {
			return false
		}
		arguments = arguments[size:]
	}
	return len(arguments) == 0
}
