// Package filter evaluates a webhook's CEL expression over an event's type and data.
package filter

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"cel.dev/cel-go/cel"
	"cel.dev/cel-go/common/ast"
)

const (
	// MaxLength is in bytes.
	MaxLength = 4096
	// maxCost is in CEL's units, about one for each field read or comparison.
	// It lets a filter look at each of some 10,000 items once.
	maxCost = 100_000
	// maxTime backs the cost up, where CEL's estimate of a step is too low.
	maxTime = time.Second
	// maxRegex is in instructions, about one a character with repeats written
	// out. Neither bound above can interrupt a single match.
	maxRegex = 1000

	// CEL reserves the name "type" for its own use, so Compile renames it.
	// No expression can spell the new name.
	typeVariable = "@type"
)

var environment = sync.OnceValues(func() (*cel.Env, error) {
	return cel.NewEnv(
		cel.Variable(typeVariable, cel.StringType),
		cel.Variable("data", cel.DynType),
		cel.CrossTypeNumericComparisons(true),
		cel.RegexProgramSizeLimit(maxRegex),
		cel.ASTValidators(cel.ValidateRegexLiterals(), cel.ValidateDurationLiterals(), cel.ValidateTimestampLiterals()),
	)
})

// Filter is a compiled expression. It is safe for concurrent use.
type Filter struct{ program cel.Program }

// Compile refuses an expression that is not well typed or cannot give true or false.
func Compile(expression string) (*Filter, error) {
	if len(expression) > MaxLength {
		return nil, fmt.Errorf("has %d bytes; the limit is %d", len(expression), MaxLength)
	}
	env, err := environment()
	if err != nil {
		return nil, fmt.Errorf("set up CEL: %w", err)
	}
	parsed, issues := env.Parse(expression)
	if issues.Err() != nil {
		return nil, explain(issues)
	}
	ast.PostOrderVisit(parsed.NativeRep().Expr(), ast.NewExprVisitor(renameType))
	checked, issues := env.Check(parsed)
	if issues.Err() != nil {
		return nil, explain(issues)
	}
	if result := checked.OutputType(); !result.IsAssignableType(cel.BoolType) {
		return nil, fmt.Errorf("gives a %s; a filter must give true or false, like data.total > 100", result)
	}
	program, err := env.Program(checked, cel.CostLimit(maxCost), cel.InterruptCheckFrequency(100), cel.EvalOptions(cel.OptOptimize))
	if err != nil {
		return nil, fmt.Errorf("is not valid CEL: %w", err)
	}
	return &Filter{program}, nil
}

// renameType covers a loop's own variable too, which then hides the event's type as it should.
func renameType(e ast.Expr) {
	factory := ast.NewExprFactory()
	switch {
	case e.Kind() == ast.IdentKind && e.AsIdent() == "type":
		e.SetKindCase(factory.NewIdent(e.ID(), typeVariable))
	case e.Kind() == ast.ComprehensionKind && e.AsComprehension().IterVar() == "type":
		loop := e.AsComprehension()
		e.SetKindCase(factory.NewComprehension(e.ID(), loop.IterRange(), typeVariable,
			loop.AccuVar(), loop.AccuInit(), loop.LoopCondition(), loop.LoopStep(), loop.Result()))
	}
}

func explain(issues *cel.Issues) error {
	first := issues.Errors()[0]
	where := fmt.Sprintf("character %d", max(first.Location.Column(), 0)+1)
	if line := first.Location.Line(); line > 1 {
		where += fmt.Sprintf(" of line %d", line)
	}
	return fmt.Errorf("is not valid CEL over type and data: %s, at %s", first.Message, where)
}

// Event is what filters look at. Its payload is parsed once, by the first filter that needs it.
type Event struct {
	Type    string
	Payload []byte

	variables map[string]any // CEL's own form.
}

// Match reports whether the event passes. An error, such as a missing field or
// too high a cost, means that it does not.
func (f *Filter) Match(e *Event) (bool, error) {
	if e.variables == nil {
		data, err := decode(e.Payload)
		if err != nil {
			return false, fmt.Errorf("read payload: %w", err)
		}
		e.variables = map[string]any{typeVariable: e.Type, "data": data}
	}
	ctx, cancel := context.WithTimeout(context.Background(), maxTime)
	defer cancel()
	result, _, err := f.program.ContextEval(ctx, e.variables)
	if err != nil {
		return false, err
	}
	passes, ok := result.Value().(bool)
	if !ok {
		return false, errors.New("the result is neither true nor false")
	}
	return passes, nil
}
