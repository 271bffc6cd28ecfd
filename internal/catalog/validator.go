package catalog

import (
	"errors"
	"fmt"
	"time"

	"github.com/santhosh-tekuri/jsonschema/v6"
)

// Limits on checking one payload. A few lines of schema can ask for work that doubles with each level of a payload.
const (
	maxTime = time.Second
	// maxSteps bounds memory, since the library keeps every failure. Each holds its path,
	// so a payload gets a share of them: half once it nests stepDepth deep, then a third, and so on.
	maxSteps  = 1_000_000
	stepDepth = 8
	// longestStep is the most that the time between two steps counts for. A pause of the process is no fault of the payload.
	longestStep = maxTime / 4
)

// meter counts the work of one check. The library cannot be interrupted, so
// the meter panics with an [overLimit], which [validator.validate] recovers.
type meter struct {
	steps, allowed int
	spent          time.Duration
	last           time.Time
}

type overLimit string

func (m *meter) charge(steps int) {
	now := time.Now()
	m.steps, m.spent, m.last = m.steps+steps, m.spent+min(now.Sub(m.last), longestStep), now
	if m.steps > m.allowed {
		panic(overLimit(fmt.Sprintf("%d steps", m.allowed)))
	}
	if m.spent > maxTime {
		panic(overLimit(maxTime.String()))
	}
}

// validator is a compiled schema whose every part reports to one meter. It checks one payload at a time.
type validator struct {
	root  *jsonschema.Schema
	meter meter
}

func newValidator(text []byte) (v *validator, err error) {
	v = new(validator)
	c := newCompiler(&v.meter)
	// A vocabulary is shown every subschema, even one that only a $dynamicRef reaches.
	var parts []*jsonschema.Schema
	c.AssertVocabs()
	c.RegisterVocabulary(&jsonschema.Vocabulary{
		URL: baseURL + "meter",
		Compile: func(ctx *jsonschema.CompilerContext, _ map[string]any) (jsonschema.SchemaExt, error) {
			parts = append(parts, ctx.Enqueue(nil))
			return nil, nil //nolint:nilnil // It adds no keyword.
		},
	})
	if v.root, err = compile(c, text); err != nil {
		return nil, err
	}
	for _, part := range parts {
		v.attachMeter(part)
	}
	return v, nil
}

// attachMeter takes the place of format, which is the first keyword that calls out
// of the library, and which JSON Schema has treated as an annotation since 2019.
func (v *validator) attachMeter(s *jsonschema.Schema) {
	if s.Enum != nil || s.Const != nil { // They would be tried before it.
		s.AllOf = append(s.AllOf, &jsonschema.Schema{DraftVersion: s.DraftVersion, Location: s.Location, Enum: s.Enum, Const: s.Const})
		s.Enum, s.Const = nil, nil
	}
	if s.UniqueItems {
		s.UniqueItems, s.Extensions = false, append(s.Extensions, uniqueItems{&v.meter})
	}
	// A subschema that refuses a value's type never gets here, so its parent pays for it.
	own := 1 + len(s.AllOf) + len(s.AnyOf) + len(s.OneOf) + len(s.Required)
	s.Format = &jsonschema.Format{Name: "meter", Validate: func(value any) error {
		steps := own
		switch value := value.(type) {
		case []any:
			steps += len(value)
		case map[string]any:
			steps += len(value)
		}
		v.meter.charge(steps)
		return nil
	}}
}

func (v *validator) validate(value any, depth int) (err error) {
	defer func() {
		switch cause := recover().(type) {
		case nil:
		case overLimit:
			err = fmt.Errorf("takes more than %s to check against the schema, which is the limit", cause)
		default: // Ingest would otherwise crash on this event at every start.
			err = fmt.Errorf("cannot be checked against the schema: %v", cause)
		}
	}()
	v.meter = meter{allowed: maxSteps / (1 + depth/stepDepth), last: time.Now()}
	err = v.root.Validate(value)
	if broken, ok := errors.AsType[*jsonschema.ValidationError](err); ok {
		return fmt.Errorf("breaks the schema %s", findViolation(broken))
	}
	return err
}
