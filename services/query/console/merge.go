package console

import (
	"crypto/sha256"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/hookline/hookline/internal/printable"
)

// wasField is a hidden field of each form that edits something. It holds a
// hash of each other field, as that was stored when the form was written.
const wasField = "was"

// versionOf is the value of [wasField] for a form.
func versionOf(stored url.Values) string {
	hashes := url.Values{}
	for name := range stored {
		hashes.Set(name, hashOf(stored.Get(name)))
	}
	return hashes.Encode()
}

func hashOf(text string) string { return fmt.Sprintf("%.8x", sha256.Sum256([]byte(tidy(text)))) }

// merge brings into the posted form what others have saved since it was written.
// stored is the form as it would be written now. If the visitor and another have
// changed the same field, it keeps the visitor's text and returns a warning.
func (v *visit) merge(stored url.Values) error {
	was, _ := url.ParseQuery(v.r.Form.Get(wasField)) // A field that is not there is taken as posted.
	var clashes []string
	for _, name := range slices.Sorted(maps.Keys(stored)) {
		switch before, mine, theirs := was.Get(name), hashOf(v.field(name)), hashOf(stored.Get(name)); {
		case !was.Has(name):
		case mine == before:
			v.r.Form[name] = stored[name]
		case theirs != before && theirs != mine:
			clashes = append(clashes, v.label(name)+" is now “"+printable.Short(strings.ReplaceAll(tidy(stored.Get(name)), "\n", "; "), 300)+"”")
		}
	}
	if clashes != nil {
		return refusal(http.StatusConflict, "Nothing was saved, because someone else has changed the same thing since you opened this form: %s. "+
			"Below is what you typed. Save again to put it in place of theirs.", strings.Join(clashes, ", and "))
	}
	return nil
}

// changes returns the members in which one body of a PATCH differs from another.
// Sending no more than those leaves alone what somebody saves at the same moment.
func changes[Body any](from, to Body) (map[string]jsontext.Value, error) {
	var members [2]map[string]jsontext.Value
	for i, body := range []Body{from, to} {
		text, err := json.Marshal(body, json.Deterministic(true))
		if err == nil {
			err = json.Unmarshal(text, &members[i])
		}
		if err != nil {
			return nil, invalid("The form holds text that is not UTF-8.")
		}
	}
	maps.DeleteFunc(members[1], func(name string, value jsontext.Value) bool { return slices.Equal(value, members[0][name]) })
	return members[1], nil
}

// checked is a checkbox's value.
func checked(on bool) string {
	if on {
		return "on"
	}
	return ""
}
