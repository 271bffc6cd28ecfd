package main

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"os"
	"strings"
	"time"

	"github.com/alecthomas/kong"
	"github.com/google/uuid"

	"github.com/hookline/hookline/client"
	"github.com/hookline/hookline/internal/printable"
	"github.com/hookline/hookline/internal/sieve"
	"github.com/hookline/hookline/policy"
	"github.com/hookline/hookline/signature"
)

// identifier is a UUID whose error quotes what was typed.
type identifier struct{ uuid.UUID }

func (i *identifier) UnmarshalText(text []byte) (err error) {
	if i.UUID, err = uuid.Parse(strings.TrimSpace(string(text))); err != nil {
		return fmt.Errorf("%.60q is not an id; those look like 3fa85f64-5717-4562-b3fc-2c963f66afa6", text)
	}
	return nil
}

// moment is a time as filters spell it, or a distance from now.
type moment struct {
	sieve.Moment
	distance time.Duration
}

func (m *moment) UnmarshalText(text []byte) (err error) {
	if distance, err := policy.ParseDuration(string(text)); err == nil && distance > 0 {
		*m = moment{distance: distance}
		return nil
	}
	*m = moment{}
	if m.Moment, err = sieve.ParseMoment(string(text)); err != nil {
		return fmt.Errorf("%w, or as a duration like 2h", err)
	}
	return nil
}

// past and future are zero if the flag was not given.
func (m moment) past() time.Time   { return m.resolve(-m.distance) }
func (m moment) future() time.Time { return m.resolve(m.distance) }

// endOfRange is past, for the end of a range that begins at since.
func (m moment) endOfRange(since time.Time) time.Time {
	return sieve.Moment{At: m.past(), DateAlone: m.DateAlone}.EndOfRange(since)
}

func (m moment) resolve(offset time.Duration) time.Time {
	if offset == 0 {
		return m.At
	}
	return time.Now().Add(offset).UTC()
}

// sortKeys may begin with a hyphen, which kong would otherwise take for a flag.
type sortKeys string

func (s *sortKeys) Decode(ctx *kong.DecodeContext) error {
	token := ctx.Scan.Pop()
	if *s = sortKeys(token.String()); token.IsEOL() || strings.HasPrefix(string(*s), "--") {
		return errors.New("name the fields, like status,-createdDate")
	}
	return nil
}

// listFlags select from a list.
type listFlags struct {
	Filters string   `aliases:"filter" placeholder:"TERMS" help:"Sieve's terms, joined by commas, such as status==active."`
	Sorts   sortKeys `aliases:"sort" placeholder:"FIELDS" help:"Fields to order by; - before one means descending."`
}

func (f listFlags) query() client.Query {
	return client.Query{Filters: f.Filters, Sorts: string(f.Sorts)}
}

// signatureFlag is a method's name, or a JSON object that describes an HMAC.
type signatureFlag struct{ method signature.Method }

func (s *signatureFlag) UnmarshalText(text []byte) (err error) {
	if s.method, err = signature.Parse(string(text)); err != nil {
		return errors.New(strings.TrimPrefix(err.Error(), "signature: "))
	}
	return nil
}

// parseHeaders reads Name: value, or Name=value. Its errors quote no value, which may be a key.
func parseHeaders(lines []string) (map[string]string, error) {
	headers, seen := map[string]string{}, map[string]bool{}
	for i, line := range lines {
		if strings.TrimSpace(line) == "" {
			continue
		}
		at := strings.IndexAny(line, ":=")
		name := strings.TrimSpace(line[:max(at, 0)])
		if name == "" {
			return nil, usagef("--header number %d has no name; write it like 'X-Api-Key: value'", i+1)
		}
		if seen[strings.ToLower(name)] {
			return nil, usagef("--header: %.80q is given twice", name)
		}
		headers[name], seen[strings.ToLower(name)] = strings.TrimSpace(line[at+1:]), true
	}
	return headers, nil
}

// words trims a list's entries, and drops the empty ones. It is never nil.
func words(list []string) []string {
	kept := []string{}
	for _, word := range list {
		if word = strings.TrimSpace(word); word != "" {
			kept = append(kept, word)
		}
	}
	return kept
}

type consent struct {
	Yes bool `short:"y" help:"Do not ask. Only a terminal is ever asked."`
}

func (c consent) ask(ctx context.Context, format string, args ...any) error {
	if c.Yes || !isTerminal(os.Stdin) {
		return nil
	}
	fmt.Fprint(os.Stderr, printable.Line(fmt.Sprintf(format, args...)), " [y/N] ")
	answers := make(chan string, 1)
	go func() {
		line, _ := bufio.NewReader(os.Stdin).ReadString('\n')
		answers <- strings.ToLower(strings.TrimSpace(line))
	}()
	select {
	case answer := <-answers:
		if answer == "y" || answer == "yes" {
			return nil
		}
	case <-ctx.Done():
	}
	return errors.New("nothing was deleted")
}
