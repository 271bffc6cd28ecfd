package projector

import (
	"bytes"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/hookline/hookline/events"
)

// largeFact is the size from which unescaping a payload is most of the cost of decoding its fact.
const largeFact = 4 << 10

// decoder is [events.Decode] for a run of facts. The requests of one event
// follow each other, and it gives them one string for a large payload.
type decoder struct {
	// quoted is the last large payload as it was stored, and payload its text once it has been repeated.
	quoted  []byte
	payload string
}

func (d *decoder) decode(encoded []byte) (events.Fact, error) {
	if len(encoded) >= largeFact {
		if fact, ok := d.repeated(encoded); ok {
			return fact, nil
		}
	}
	return events.Decode(encoded)
}

// repeated decodes a request that has the last one's payload. It leaves any other fact, and every error, to its caller.
func (d *decoder) repeated(encoded []byte) (events.Fact, bool) {
	_, rest, _ := bytes.Cut(encoded, []byte(`,"payload":`))
	end := bytes.LastIndex(rest, []byte(`,"webhook":`))
	if end <= 0 {
		return events.Fact{}, false
	}
	if !bytes.Equal(rest[:end], d.quoted) {
		*d = decoder{quoted: rest[:end]}
		return events.Fact{}, false
	}
	if d.payload == "" {
		text, err := jsontext.AppendUnquote(nil, d.quoted)
		if err != nil {
			return events.Fact{}, false
		}
		d.payload = string(text)
	}
	// Finding the mark again proves that what was cut out was the request's payload.
	const mark = "cut out"
	fact, _ := events.Decode(bytes.Join([][]byte{encoded[:len(encoded)-len(rest)], rest[end:]}, []byte(`"`+mark+`"`)))
	request, ok := fact.Data.(*events.DeliveryRequested)
	if ok = ok && request.Payload == mark; ok {
		request.Payload = d.payload
	}
	return fact, ok
}
