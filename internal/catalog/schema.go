package catalog

import (
	"errors"
	"fmt"
	"strings"
	"sync"

	"github.com/santhosh-tekuri/jsonschema/v6"
)

const (
	// maxSubschemas bounds the time to compile a schema, which grows with their square.
	maxSubschemas = 10_000

	// The library wants an address for a schema. Nothing is ever loaded from it.
	baseURL   = "https://hookline.invalid/"
	schemaURL = baseURL + "schema"
)

// Schema checks payloads against a JSON Schema. It is safe for concurrent use.
type Schema struct {
	text []byte

	mu sync.Mutex
	// idle holds as many as have ever run at once, since each has a meter of its own.
	idle []*validator
}

// NewSchema takes the schema of a clean [Draft], which the first check compiles. Without one, all payloads pass.
func NewSchema(text []byte) *Schema { return &Schema{text: text} }

// Check says where a payload breaks the schema, or which limit keeps it from being checked.
// The error reads on from a subject such as "the payload", and quotes none of the payload's values.
func (s *Schema) Check(payload []byte) error {
	if len(s.text) == 0 {
		return nil
	}
	value, shape, err := decode(payload)
	if err != nil {
		return fmt.Errorf("cannot be checked against the schema: it %w", err)
	}
	v, err := s.take()
	if err != nil {
		return fmt.Errorf("cannot be checked, since the schema %w", err)
	}
	defer s.giveBack(v)
	return v.validate(value, shape.depth)
}

func (s *Schema) take() (*validator, error) {
	s.mu.Lock()
	if last := len(s.idle) - 1; last >= 0 {
		defer s.mu.Unlock()
		v := s.idle[last]
		s.idle = s.idle[:last]
		return v, nil
	}
	s.mu.Unlock()
	return newValidator(s.text)
}

func (s *Schema) giveBack(v *validator) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.idle = append(s.idle, v)
}

// vet refuses what is not a JSON Schema, refers outside itself, or is past a limit.
func vet(text []byte) error {
	_, err := compile(newCompiler(new(meter)), text)
	return err
}

func newCompiler(m *meter) *jsonschema.Compiler {
	c := jsonschema.NewCompiler()
	c.DefaultDraft(jsonschema.Draft2020)
	c.UseLoader(jsonschema.SchemeURLLoader{}) // It knows no scheme. The default one reads files.
	c.UseRegexpEngine((&patterns{meter: m, compiled: map[string]*pattern{}}).compile)
	return c
}

func compile(c *jsonschema.Compiler, text []byte) (*jsonschema.Schema, error) {
	document, shape, err := decode(text)
	if err != nil {
		return nil, err
	}
	if shape.schemas > maxSubschemas {
		return nil, fmt.Errorf("has %d objects and booleans; the limit is %d", shape.schemas, maxSubschemas)
	}
	if err := c.AddResource(schemaURL, document); err != nil {
		return nil, err
	}
	schema, err := c.Compile(schemaURL)
	if err != nil {
		return nil, explainSchema(err)
	}
	return schema, nil
}

func explainSchema(err error) error {
	local := strings.NewReplacer(schemaURL+"#", "#", baseURL, "").Replace
	if outside, ok := errors.AsType[*jsonschema.LoadURLError](err); ok {
		return fmt.Errorf("refers to %.200q, and Hookline fetches no schema; put what a $ref needs under $defs, and name only a standard draft in $schema", local(outside.URL))
	}
	if invalid, ok := errors.AsType[*jsonschema.SchemaValidationError](err); ok {
		if cause, ok := errors.AsType[*jsonschema.ValidationError](invalid.Err); ok {
			return fmt.Errorf("is not a JSON Schema %s", findViolation(cause))
		}
	}
	return fmt.Errorf("is not a JSON Schema: %.300s", local(err.Error()))
}
