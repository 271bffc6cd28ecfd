package catalog

import (
	"fmt"
	"regexp"
	"regexp/syntax"
	"strings"

	"github.com/santhosh-tekuri/jsonschema/v6"
)

const (
	// maxInstructions is for all of a schema's regular expressions: about one a character, with repeats written out.
	maxInstructions = 100_000
	// A match costs up to its text's length times its instructions, and looks at the clock after each matchWork of that.
	matchWork = 1 << 20
)

// patterns compiles the regular expressions of one schema.
type patterns struct {
	meter        *meter
	compiled     map[string]*pattern
	instructions int
}

func (all *patterns) compile(expression string) (jsonschema.Regexp, error) {
	if p, ok := all.compiled[expression]; ok {
		return p, nil
	}
	tooLarge := fmt.Errorf("the schema's regular expressions have over %d instructions, which is the limit", maxInstructions)
	if all.instructions > maxInstructions {
		return nil, tooLarge
	}
	parsed, err := syntax.Parse(expression, syntax.Perl)
	if err != nil {
		return nil, fmt.Errorf("%w; write it in RE2, which has no lookaround or backreference", err)
	}
	program, err := syntax.Compile(parsed.Simplify())
	if err != nil {
		return nil, err
	}
	if all.instructions += len(program.Inst); all.instructions > maxInstructions {
		return nil, tooLarge
	}
	p := &pattern{meter: all.meter, stride: matchWork / len(program.Inst)}
	if p.Regexp, err = regexp.Compile(expression); err != nil {
		return nil, err
	}
	all.compiled[expression] = p
	return p, nil
}

// pattern is a regular expression that its meter can stop in the middle of a long text.
type pattern struct {
	*regexp.Regexp
	meter *meter
	// stride is how many bytes it may read between two looks at the clock.
	stride int
}

func (p *pattern) MatchString(text string) bool {
	if p.meter.charge(1); len(text) <= p.stride {
		return p.Regexp.MatchString(text)
	}
	return p.MatchReader(&meteredText{text: strings.NewReader(text), of: p})
}

type meteredText struct {
	text *strings.Reader
	of   *pattern
	read int
}

func (t *meteredText) ReadRune() (r rune, size int, err error) {
	if t.read++; t.read%t.of.stride == 0 {
		t.of.meter.charge(1)
	}
	return t.text.ReadRune()
}
