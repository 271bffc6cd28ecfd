package query

import (
	"fmt"
	"reflect"

	"github.com/danielgtaylor/huma/v2"
	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/hookline/hookline/events"
)

// channelList is an array of labels that stops at its limit, as a [batch] does.
type channelList []string

func (l *channelList) UnmarshalJSONFrom(dec *jsontext.Decoder) error {
	start, err := dec.ReadToken()
	if err != nil || start.Kind() == 'n' {
		return err
	}
	if start.Kind() != '[' {
		return fmt.Errorf("must be an array, not %s", found(start.Kind()))
	}
	for dec.PeekKind() != ']' {
		var channel label
		if err := json.UnmarshalDecode(dec, &channel); err != nil {
			return err
		}
		if *l = append(*l, string(channel)); len(*l) > events.MaxChannels {
			return fmt.Errorf("the array has more than %d entries, which is the limit", events.MaxChannels)
		}
	}
	_, err = dec.ReadToken()
	return err
}

func (channelList) Schema(r huma.Registry) *huma.Schema {
	return &huma.Schema{Type: huma.TypeArray, Items: r.Schema(reflect.TypeFor[label](), true, ""), MaxItems: new(events.MaxChannels)}
}
