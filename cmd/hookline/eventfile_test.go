package main

import (
	"fmt"
	"io"
	"slices"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"github.com/hookline/hookline/client"
)

func readEvents(text string) (all []client.Event, err error) {
	for event, err := range (eventFile{io.NewSectionReader(strings.NewReader(text), 0, int64(len(text)))}).events() {
		if err != nil {
			return all, err
		}
		all = append(all, event.Event)
	}
	return all, nil
}

func sameEvents(a, b []client.Event) bool {
	return slices.EqualFunc(a, b, func(a, b client.Event) bool {
		return a.ID == b.ID && a.Type == b.Type && string(a.Data) == string(b.Data)
	})
}

const (
	firstEvent  = `{"type": "order.created", "data": {"name":  "Zoë", "n": 1.50}, "id": "7"}`
	secondEvent = `{"type": "order.paid", "data": null}`
)

func TestEventFilesAsPeopleSaveThem(t *testing.T) {
	want := []client.Event{{ID: "7", Type: "order.created", Data: []byte(`{"name":  "Zoë", "n": 1.50}`)}, {Type: "order.paid", Data: []byte("null")}}
	utf16, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(firstEvent + "\r\n" + secondEvent)
	for name, text := range map[string]string{
		"lines":               firstEvent + "\n" + secondEvent + "\n",
		"CRLF and empty ones": "\r\n" + firstEvent + " \r\n\r\n\t" + secondEvent,
		"a byte-order mark":   "\ufeff" + firstEvent + "\n" + secondEvent,
		"UTF-16":              utf16,
		"an array":            "[\n  " + firstEvent + ",\n  " + secondEvent + "\n]\n",
		"joined arrays":       "[" + firstEvent + "]\n[]\n[" + secondEvent + "]",
		"other spellings":     `{"ID": 7, "Data": {"name":  "Zoë", "n": 1.50}, "TYPE": "order.created"} {"id": null, "data": null, "type": "order.paid"}`,
	} {
		if got, err := readEvents(text); err != nil || !sameEvents(got, want) {
			t.Errorf("%s: got %q, %v", name, got, err)
		}
	}
}

func TestAFaultNamesItsLine(t *testing.T) {
	for fault, want := range map[string]string{
		`{"type": "a", "data": {}` + "\n" + secondEvent:    "line 3: the event that begins here is not JSON",
		`{"type": "a", "data": {"b": `:                     "line 3: the file ends before",
		`{"type": "a", "data": tru}`:                       "line 3: this is not JSON",
		secondEvent + ",\n" + secondEvent:                  "line 3: this is not JSON",
		"# a note":                                         "line 3: this is not JSON",
		"[\n" + secondEvent + ",\n7]":                      "line 5: this is not an object",
		"[[]]":                                             "line 3: this is not an object",
		"[" + secondEvent:                                  "line 3: the file ends before",
		`{"type": "a", "payload": 1}`:                      `line 3: "payload" is an unknown field`,
		`{"type": "a", "data": 1, "Data": 2}`:              "line 3: data: is given twice",
		`{"type": "a"}`:                                    "line 3: data: is required",
		`{"data": 1}`:                                      "line 3: type: is required",
		`{"type": ["a"], "data": 1}`:                       "line 3: type: must be a string",
		`{"type": "hookline.test", "data": 1}`:             "line 3: type: the event type \"hookline.test\" is reserved",
		"{\"type\": \"a\", \"data\": \"Zo\xeb\"}":          "line 3: data: the payload is not JSON: it is not UTF-8",
		"{\"type\": \"a\", \"data\": 1, \"id\": \"\xeb\"}": "line 3: id: is not UTF-8",
		`{"type": "a", "data": "` + strings.Repeat("x", 16<<20) + `"}`: "line 3: a value has over 3 MiB",
	} {
		if _, err := readEvents(firstEvent + "\r\n\r\n" + fault); err == nil || !strings.HasPrefix(err.Error(), want) {
			t.Errorf("%.60q: got %v, want %s", fault, err, want)
		}
	}
}

func TestTheLimitIsOnAValueAndNotOnTheFile(t *testing.T) {
	event := `{"type": "a", "data": "` + strings.Repeat("x", client.MaxPayload-2) + `"}`
	if got, err := readEvents("[" + event + "," + event + "]"); err != nil || len(got) != 2 {
		t.Errorf("got %d events, %v", len(got), err)
	}
}

func FuzzEventFile(f *testing.F) {
	for _, seed := range []string{firstEvent + "\n" + secondEvent, "[" + firstEvent + "]", "\xff\xfe{\x00", `{"id":1e9,"type":"a","data":[`} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		got, err := readEvents(text)
		if err != nil && !strings.HasPrefix(err.Error(), "line ") {
			t.Fatalf("no line is named: %v", err)
		}
		var again strings.Builder
		for _, event := range got {
			id, _ := encodeJSON(event.ID)
			eventType, _ := encodeJSON(event.Type)
			fmt.Fprintf(&again, `{"id":%s,"type":%s,"data":%s}`+"\n", id, eventType, event.Data)
		}
		if reread, err := readEvents(again.String()); err != nil || !sameEvents(reread, got) {
			t.Fatalf("%q was read again as %q, %v", got, reread, err)
		}
	})
}
