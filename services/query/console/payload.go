package console

import (
	"errors"
	"io"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/hookline/hookline/internal/printable"
)

const (
	// maxShown bytes of a payload or a response make a page that is still quick to draw.
	maxShown = 64 << 10
	// maxIndent keeps deep nesting from growing with the square of its size.
	maxIndent = 16
)

// span is a run of text, with the class that colours it.
type span struct{ Class, Text string }

// highlight indents JSON, and keeps every token as it was written. Other text,
// and JSON that is too long, is shown as it is, up to maxShown.
func highlight(text string) []span {
	if len(text) <= maxShown {
		if spans, err := indent(text); err == nil {
			return spans
		}
	}
	spans := []span{{"", withBreaks(text[:min(len(text), maxShown)])}}
	if len(text) > maxShown {
		spans = append(spans, span{"cut", "\n… and " + size(text[maxShown:]) + " more"})
	}
	return spans
}

func indent(text string) (spans []span, err error) {
	decoder := jsontext.NewDecoder(strings.NewReader(text), jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true))
	newLine := func(depth int) string { return "\n" + strings.Repeat("  ", min(depth, maxIndent)) }
	for {
		depth, start := decoder.StackDepth(), decoder.InputOffset()
		within, count := decoder.StackIndex(depth)
		token, err := decoder.ReadToken()
		if errors.Is(err, io.EOF) {
			return spans, nil
		} else if err != nil {
			return nil, err
		}
		kind, isName := token.Kind(), within == '{' && count%2 == 0

		var lead, class string
		switch closes := kind == '}' || kind == ']'; {
		case depth == 0 && count > 0:
			return nil, errors.New("more than one value")
		case depth == 0, closes && count == 0:
		case closes:
			lead = newLine(depth - 1)
		case within == '{' && !isName:
			lead = ": "
		case count == 0:
			lead = newLine(depth)
		default:
			lead = "," + newLine(depth)
		}
		switch kind {
		case '"':
			if class = "string"; isName {
				class = "name"
			}
		case '0', 't', 'f', 'n':
			class = "literal"
		}
		written := strings.TrimLeft(text[start:decoder.InputOffset()], " \t\r\n,:")
		spans = append(spans, span{"", lead}, span{class, printable.JSON(written)})
	}
}
