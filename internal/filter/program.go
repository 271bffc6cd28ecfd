// Package filter evaluates a webhook's CEL expressions over an event: its filter, and its transformation.
package filter

import (
	"context"
	"fmt"
	"time"

	"cel.dev/cel-go/cel"
	"cel.dev/cel-go/common"
	"cel.dev/cel-go/common/ast"
	"cel.dev/cel-go/common/types/ref"
)

const (
	// MaxLength is in bytes.
	MaxLength = 4096
	// maxTime backs [maxCost] up, where CEL's estimate of a step is too low.
	maxTime = time.Second
	// maxRegex is in instructions, about one a character with repeats written
	// out. Neither bound above can interrupt a single match.
	maxRegex = 1000

	// CEL reserves the name "type" for its own use, so [check] renames it.
	// No expression can spell the new name.
	typeVariable = "@type"
	dataVariable = "data"
)

// Event is what expressions look at. Its payload is parsed by the first that needs it.
type Event struct {
	Type    string
	Payload []byte
	// ID and Time are seen only by transformations.
	ID   string
	Time time.Time

	// variables are those of filters, in CEL's own form.
	variables map[string]any
	exact     exactData
}

func newEnvironment(more ...cel.EnvOption) (*cel.Env, error) {
	return cel.NewEnv(append([]cel.EnvOption{
		cel.Variable(typeVariable, cel.StringType),
		cel.Variable(dataVariable, cel.DynType),
		cel.CrossTypeNumericComparisons(true),
		cel.RegexProgramSizeLimit(maxRegex),
		cel.ASTValidators(cel.ValidateRegexLiterals(), cel.ValidateDurationLiterals(), cel.ValidateTimestampLiterals()),
		weighing(),
	}, more...)...)
}

// check parses an expression, lets each rewrite visit its nodes, and checks its types.
func check(environment func() (*cel.Env, error), expression string, rewrites ...func(ast.Expr)) (*cel.Env, *cel.Ast, error) {
	if len(expression) > MaxLength {
		return nil, nil, fmt.Errorf("has %d bytes; the limit is %d", len(expression), MaxLength)
	}
	env, err := environment()
	if err != nil {
		return nil, nil, fmt.Errorf("set up CEL: %w", err)
	}
	parsed, issues := env.Parse(expression)
	if issues.Err() != nil {
		return nil, nil, explain(issues)
	}
	for _, rewrite := range append(rewrites, renameType, weighOperands(parsed.NativeRep())) {
		visit(parsed.NativeRep().Expr(), rewrite)
	}
	checked, issues := env.Check(parsed)
	if issues.Err() != nil {
		return nil, nil, explain(issues)
	}
	return env, checked, nil
}

func plan(env *cel.Env, checked *cel.Ast) (cel.Program, error) {
	program, err := env.Program(checked, cel.CostLimit(maxCost), cel.CostTracking(costs{}), cel.InterruptCheckFrequency(100), cel.EvalOptions(cel.OptOptimize))
	if err != nil {
		return nil, fmt.Errorf("is not valid CEL: %w", err)
	}
	return program, nil
}

func evaluate(program cel.Program, variables map[string]any) (ref.Val, error) {
	ctx, cancel := context.WithTimeout(context.Background(), maxTime)
	defer cancel()
	result, _, err := program.ContextEval(ctx, variables)
	return result, err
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
	return fmt.Errorf("is not valid CEL over type and data: %s, at %s", first.Message, place(first.Location))
}

func place(at common.Location) string {
	where := fmt.Sprintf("character %d", max(at.Column(), 0)+1)
	if line := at.Line(); line > 1 {
		where += fmt.Sprintf(" of line %d", line)
	}
	return where
}
