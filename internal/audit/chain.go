package audit

import (
	"bufio"
	"bytes"
	"crypto/ed25519"
	"errors"
	"fmt"
	"io"

	"github.com/go-json-experiment/json"
)

// MaxLineBytes is above the largest message that NATS can be set to carry.
const MaxLineBytes = 65 << 20

// File is an export to read, and what messages call it.
type File struct {
	Name string
	io.Reader
}

// Place is a line of a file, counted from 1.
type Place struct {
	File string `json:"file"`
	Line int    `json:"line"`
}

func (p Place) String() string { return fmt.Sprintf("%s, line %d", p.File, p.Line) }

// DamageError says where a file stops being what the server signed.
type DamageError struct {
	Place
	Reason string `json:"reason"`
}

func (e *DamageError) Error() string { return e.String() + ": " + e.Reason }

// Export describes a file whose chain and signature hold.
type Export struct {
	File    string  `json:"file"`
	Header  Header  `json:"header"`
	Summary Summary `json:"summary"`
	// Hash is that of the last line.
	Hash string `json:"hash"`
}

// Link returns what continues e.
func (e Export) Link() Link {
	h := e.Header
	return Link{Record: h.Record, Hash: e.Hash, Through: h.Through, Until: h.Selection.Until, CreatedDate: h.CreatedDate}
}

// Inspect checks a file's chain and signature, and nothing of what its facts say.
// A file that fails gives a [*DamageError].
func Inspect(f File) (Export, error) {
	return readChain(f, func(int, *line) error { return nil })
}

// chainReader checks lines in their order.
type chainReader struct {
	Export
	lines           int
	summed, isWhole bool
}

// readChain hands over each line once its hash holds, which is before the signature is known to.
func readChain(f File, handle func(at int, l *line) error) (Export, error) {
	c := &chainReader{Export: Export{File: f.Name}}
	at := 0
	damage := func(reason string) error { return &DamageError{Place{f.Name, at}, reason} }
	scanner := bufio.NewScanner(f)
	scanner.Buffer(make([]byte, 64<<10), MaxLineBytes)
	for scanner.Scan() {
		at++
		// An editor or a mail program may add these. They change no fact.
		text := bytes.Trim(bytes.TrimPrefix(scanner.Bytes(), []byte(byteOrderMark)), " \t\r")
		if len(text) == 0 {
			continue
		}
		l, fault := c.next(text)
		if err := scanner.Err(); err != nil { // The line is then only as much as could be read.
			break
		}
		if fault != "" {
			return Export{}, damage(fault)
		}
		if err := handle(at, l); err != nil {
			return Export{}, err
		}
	}
	switch err := scanner.Err(); {
	case errors.Is(err, bufio.ErrTooLong):
		at++
		return Export{}, damage("this line is longer than any that an export holds")
	case err != nil:
		return Export{}, fmt.Errorf("read %s: %w", f.Name, err)
	case c.lines == 0:
		at = 1
		return Export{}, damage("the file is empty")
	case !c.isWhole:
		return Export{}, damage("the file is cut off after this line: its signature is missing")
	}
	return c.Export, nil
}

// next returns the line, or what is wrong with it.
func (c *chainReader) next(text []byte) (l *line, fault string) {
	c.lines++
	l = new(line)
	readable := len(text) > hashEnd && bytes.HasPrefix(text, []byte(linePrefix)) && json.Unmarshal(text, l) == nil
	switch {
	case c.isWhole:
		return nil, "this line was added after the signature"
	case !readable && c.lines == 1:
		return nil, "this is not the header of an export: it was edited, or the file was not written by `hookline audit export`"
	case !readable:
		return nil, "this is not a whole line of an export: it was edited, added or cut off"
	case l.Number > c.lines:
		return nil, fmt.Sprintf("a line is missing before this one, or the lines were reordered: it is number %d, where %d belongs", l.Number, c.lines)
	case l.Number < c.lines:
		return nil, fmt.Sprintf("this line was added or moved: it is number %d, where %d belongs", l.Number, c.lines)
	case (l.Header != nil) != (c.lines == 1):
		return nil, "this line was edited: an export has one header, on its first line"
	case l.Header != nil && l.Header.Format != formatVersion:
		return nil, fmt.Sprintf("the export has format %d, and this Hookline reads %d: the line was edited, or needs a newer version", l.Header.Format, formatVersion)
	case l.Header != nil:
		if c.Header = *l.Header; c.Header.Previous != nil {
			c.Hash = c.Header.Previous.Hash
		}
	}
	previous, rest := c.Hash, text[hashEnd:]
	if c.Hash = chainHash(previous, rest); c.Hash != string(text[len(linePrefix):hashEnd]) {
		return nil, "this line was edited or added: its hash does not follow from its text and the line before"
	}
	switch {
	case c.summed:
		// Nothing signs the signature's own line, so it may hold nothing else.
		signature, _ := json.Marshal(l.Signature)
		c.isWhole = bytes.Equal(rest, appendRest(nil, c.lines, "signature", signature)) &&
			ed25519.Verify(c.Header.PublicKey[:], []byte(signedPrefix+previous), l.Signature)
		if !c.isWhole {
			return nil, "the signature does not match: this line was edited, or an earlier one was and the hashes were made anew"
		}
	case l.Summary != nil:
		c.Summary, c.summed = *l.Summary, true
	}
	return l, ""
}
