package registry

import (
	"runtime"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"golang.org/x/sync/errgroup"

	"github.com/hookline/hookline/internal/broker"
)

// decodeChunk is enough messages to be worth a goroutine.
const decodeChunk = 64

// version is a message of the bucket, as far as it can be read without those before it.
type version struct {
	broker.Message
	key   string
	value struct {
		entry
		// Unrecorded hides the entry's facts, of which the mirror only asks whether there are any.
		Unrecorded []jsontext.Value `json:"unrecorded"`
	}
	// hook still lacks its policy.
	hook *Webhook
	err  error
}

// decodeAll uses every core, since a start waits for the whole bucket.
func (r *Registry) decodeAll(batch []broker.Message) []version {
	versions := make([]version, len(batch))
	for i, m := range batch {
		versions[i].Message, versions[i].key = m, strings.TrimPrefix(m.Subject, broker.ConfigSubjectPrefix)
	}
	var decoding errgroup.Group
	decoding.SetLimit(runtime.GOMAXPROCS(0))
	for chunk := range slices.Chunk(versions, decodeChunk) {
		decoding.Go(func() error {
			for i := range chunk {
				chunk[i].err = r.decode(&chunk[i])
			}
			return nil
		})
	}
	_ = decoding.Wait() // Each version has its own error.
	return versions
}

func (r *Registry) decode(v *version) (err error) {
	if len(v.Data) == 0 { // A deletion has no body.
		return nil
	}
	if err = unmarshal(v.Data, &v.value); err == nil && v.value.Webhook != nil {
		v.hook, err = r.unseal(v.value.Webhook)
	}
	return err
}

// lenient accepts all that encoding/json writes.
var lenient = json.JoinOptions(jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true))

// unmarshal reads what encoding/json wrote in a fraction of that package's time, and lets repeated strings share memory.
func unmarshal[T any](data []byte, value *T) error { return json.Unmarshal(data, value, lenient) }
