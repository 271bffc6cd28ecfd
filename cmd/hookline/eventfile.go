package main

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"iter"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/hookline/hookline/client"
)

const eventShape = `an event is {"type": ..., "data": ...}, with an optional "id", "channels", "subjectId" and "schemeId"`

var errOversized = fmt.Errorf("a value has over %d MiB, more than any server takes", client.MaxPayload>>20)

// asText honours a byte-order mark.
func asText(r io.Reader) io.Reader { return transform.NewReader(r, unicode.BOMOverride(transform.Nop)) }

// eventFile holds events one after another, as in JSON Lines, or in arrays.
type eventFile struct{ *io.SectionReader }

type placedEvent struct {
	client.SchemeEvent
	// offset is where the event begins in the text.
	offset int64
}

func (f eventFile) text() io.Reader { return asText(io.NewSectionReader(f, 0, f.Size())) }

// events holds one event in memory at a time. An error names its line, and ends the walk.
func (f eventFile) events() iter.Seq2[placedEvent, error] {
	return func(yield func(placedEvent, error) bool) {
		input := &boundedInput{text: f.text()}
		// Repeated names and lone \uD800 escapes in a payload are the receiver's business.
		dec := jsontext.NewDecoder(input, jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true))
		input.consumed = dec.InputOffset
		for {
			token, err := dec.ReadToken()
			begin := max(dec.InputOffset()-1, 0)
			switch kind := token.Kind(); {
			case err == io.EOF: //nolint:errorlint // The decoder's own, at the top level alone.
				return
			case err != nil:
				yield(placedEvent{}, f.describe(err, -1, dec.InputOffset()))
				return
			case kind == '[' && dec.StackDepth() == 1, kind == ']':
			case kind != '{':
				yield(placedEvent{}, f.fault(begin, "this is not an object; %s", eventShape))
				return
			default:
				event, err := readEvent(dec)
				if err != nil {
					yield(placedEvent{}, f.describe(err, begin, begin))
					return
				}
				if !yield(placedEvent{event, begin}, nil) {
					return
				}
			}
		}
	}
}

// readEvent reads what follows an event's opening brace, by the rules of POST /api/Event.
func readEvent(dec *jsontext.Decoder) (event client.SchemeEvent, err error) {
	var given []string
	for {
		token, err := dec.ReadToken()
		if err != nil {
			return event, err
		}
		if token.Kind() == '}' {
			break
		}
		spelling := token.String()
		name := strings.ToLower(spelling)
		value, err := dec.ReadValue()
		switch {
		case err != nil:
		case slices.Contains(given, name):
			err = fmt.Errorf("%s: is given twice", name)
		case name == "type":
			event.Type, err = readLabel(name, value)
		case name == "id":
			event.ID, err = readLabel(name, value)
		case name == "subjectid":
			event.SubjectID, err = readLabel("subjectId", value)
		case name == "schemeid":
			event.Scheme, err = readLabel("schemeId", value)
		case name == "channels":
			event.Channels, err = readChannels(value)
		case name == "data":
			event.Data = bytes.Clone(value)
		default:
			err = fmt.Errorf("%.40q is an unknown field; %s", spelling, eventShape)
		}
		if err != nil {
			return event, err
		}
		given = append(given, name)
	}
	switch {
	case event.Type == "":
		return event, errors.New("type: is required")
	case event.Data == nil:
		return event, errors.New("data: is required; write {} for an event that has no content")
	}
	return event, event.Validate()
}

func readChannels(value jsontext.Value) (channels []string, err error) {
	var entries []jsontext.Value
	if json.Unmarshal(value, &entries) != nil {
		return nil, errors.New("channels: must be an array of strings")
	}
	for i, entry := range entries {
		channel, err := readLabel(fmt.Sprintf("channels[%d]", i), entry)
		if err != nil {
			return nil, err
		}
		channels = append(channels, channel)
	}
	return channels, nil
}

// readLabel takes a number as its digits, since ids often are numbers.
func readLabel(name string, value jsontext.Value) (string, error) {
	switch value.Kind() {
	case 'n':
		return "", nil
	case '0':
		return string(value), nil
	case '"':
		text, err := jsontext.AppendUnquote(nil, value)
		if err != nil {
			return "", fmt.Errorf("%s: is not UTF-8", name)
		}
		return string(text), nil
	}
	return "", fmt.Errorf("%s: must be a string", name)
}

// describe places an error. Begin is the offset of the event that it lies in, or -1.
func (f eventFile) describe(err error, begin, near int64) error {
	syntax, ok := errors.AsType[*jsontext.SyntacticError](err)
	switch {
	case errors.Is(err, errOversized):
		return f.fault(near, "%v", errOversized)
	case errors.Is(err, io.ErrUnexpectedEOF):
		return f.fault(near, "the file ends before this JSON does")
	case !ok:
		return f.fault(near, "%w", err)
	case begin >= 0 && f.line(begin) != f.line(syntax.ByteOffset):
		// A line that lacks its closing brace shows only on the next.
		return f.fault(begin, "the event that begins here is not JSON: %w, on line %d", syntax.Err, f.line(syntax.ByteOffset))
	}
	return f.fault(syntax.ByteOffset, "this is not JSON: %w", syntax.Err)
}

func (f eventFile) fault(offset int64, format string, args ...any) error {
	return fmt.Errorf("line %d: %w", f.line(offset), fmt.Errorf(format, args...))
}

// line reads the file again, which only an error pays for.
func (f eventFile) line(offset int64) int {
	var feeds lineFeeds
	_, _ = io.CopyN(&feeds, f.text(), offset)
	return int(feeds) + 1
}

type lineFeeds int

func (n *lineFeeds) Write(data []byte) (int, error) {
	*n += lineFeeds(bytes.Count(data, []byte{'\n'}))
	return len(data), nil
}

// boundedInput stops the decoder before it holds a huge value whole.
type boundedInput struct {
	text     io.Reader
	read     int64
	consumed func() int64
}

func (b *boundedInput) Read(into []byte) (int, error) {
	if b.read-b.consumed() > client.MaxPayload+64<<10 {
		return 0, errOversized
	}
	n, err := b.text.Read(into)
	b.read += int64(n)
	return n, err
}
