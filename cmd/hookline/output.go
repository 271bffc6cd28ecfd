package main

import (
	"bufio"
	"cmp"
	"fmt"
	"iter"
	"os"
	"slices"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/dustin/go-humanize/english"
	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/mattn/go-isatty"

	"github.com/hookline/hookline/internal/printable"
)

// alignedRows bounds memory: a table's columns are lined up this many rows at a time.
const alignedRows = 1000

func encodeJSON[T any](value T, options ...json.Options) (string, error) {
	encoded, err := json.Marshal(value, append(options, json.Deterministic(true), jsontext.AllowInvalidUTF8(true))...)
	return printable.JSON(string(encoded)), err
}

func printJSON[T any](value T) error {
	text, err := encodeJSON(value, jsontext.WithIndent("  "))
	if err == nil {
		_, err = fmt.Println(text)
	}
	return err
}

func printJSONLine[T any](value T) error {
	text, err := encodeJSON(value)
	if err == nil {
		_, err = fmt.Println(text)
	}
	return err
}

// report prints value for a script, or else a sentence for a person.
func report[T any](asJSON bool, value T, format string, args ...any) error {
	if asJSON {
		return printJSON(value)
	}
	_, err := fmt.Println(printable.Line(fmt.Sprintf(format, args...)))
	return err
}

// note speaks to the person without disturbing what a pipe reads.
func note(format string, args ...any) {
	fmt.Fprintln(os.Stderr, printable.Line(fmt.Sprintf(format, args...)))
}

type table struct {
	out  *bufio.Writer
	tabs *tabwriter.Writer
	rows int
}

func newTable() *table {
	out := bufio.NewWriter(os.Stdout)
	return &table{out: out, tabs: tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)}
}

func (t *table) row(cells ...string) {
	shown := make([]string, len(cells))
	for i, cell := range cells {
		shown[i] = cmp.Or(printable.Line(cell), "-")
	}
	fmt.Fprintln(t.tabs, strings.Join(shown, "\t"))
	if t.rows++; t.rows%alignedRows == 0 {
		_ = t.tabs.Flush() // The buffer keeps the error for flush.
	}
}

func (t *table) flush() error { return cmp.Or(t.tabs.Flush(), t.out.Flush()) }

// printTable prints a row an item, or the note if there is none.
func printTable[T any](items iter.Seq2[T, error], header []string, cells func(T) []string, none string) error {
	t := newTable()
	for item, err := range items {
		if err != nil {
			return cmp.Or(t.flush(), err)
		}
		if t.rows == 0 {
			t.row(header...)
		}
		t.row(cells(item)...)
	}
	if t.rows == 0 {
		note("%s", none)
	}
	return t.flush()
}

// printJSONArray streams. After an error it leaves the array open, so that no script takes a part for the whole.
func printJSONArray[T any](items iter.Seq2[T, error]) error {
	separator, end := "[\n", "[]"
	for item, err := range items {
		if err != nil {
			return err
		}
		text, err := encodeJSON(item)
		if err != nil {
			return err
		}
		if _, err := fmt.Print(separator, text); err != nil {
			return err
		}
		separator, end = ",\n", "\n]"
	}
	_, err := fmt.Println(end)
	return err
}

func timeText(at time.Time) string { return at.UTC().Format(time.RFC3339) }

func optionalTimeText(at *time.Time) string {
	if at == nil {
		return ""
	}
	return timeText(*at)
}

func orZero[T any](value *T) T { return *cmp.Or(value, new(T)) }

// printFields takes a name and a value in turn, and leaves out the empty ones.
func printFields(pairs ...string) error {
	t := newTable()
	for pair := range slices.Chunk(pairs, 2) {
		if pair[1] != "" {
			t.row(pair...)
		}
	}
	return t.flush()
}

// withScheme keeps a row's first cell, its scheme, only in a list across schemes.
func withScheme(across bool, cells ...string) []string {
	if across {
		return cells
	}
	return cells[1:]
}

func plural(n int, noun string) string {
	return humanize.Comma(int64(n)) + " " + english.PluralWord(n, noun, "")
}

func isTerminal(file *os.File) bool { return isatty.IsTerminal(file.Fd()) }
