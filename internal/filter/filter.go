package filter

import (
	"errors"
	"fmt"
	"sync"

	"cel.dev/cel-go/cel"
)

var filterEnvironment = sync.OnceValues(func() (*cel.Env, error) { return newEnvironment() })

// Filter is a compiled expression. It is safe for concurrent use.
type Filter struct{ program cel.Program }

// Compile refuses an expression that is not well typed or cannot give true or false.
func Compile(expression string) (*Filter, error) {
	env, checked, err := check(filterEnvironment, expression)
	if err != nil {
		return nil, err
	}
	if result := checked.OutputType(); !result.IsAssignableType(cel.BoolType) {
		return nil, fmt.Errorf("gives a %s; a filter must give true or false, like data.total > 100", result)
	}
	program, err := plan(env, checked)
	if err != nil {
		return nil, err
	}
	return &Filter{program}, nil
}

// Match reports whether the event passes. An error, such as a missing field or
// too high a cost, means that it does not.
func (f *Filter) Match(e *Event) (bool, error) {
	if e.variables == nil {
		data, err := decode(e.Payload, comparableNumber)
		if err != nil {
			return false, fmt.Errorf("read payload: %w", err)
		}
		e.variables = map[string]any{typeVariable: e.Type, dataVariable: data}
	}
	result, err := evaluate(f.program, e.variables)
	if err != nil {
		return false, err
	}
	passes, ok := result.Value().(bool)
	if !ok {
		return false, errors.New("the result is neither true nor false")
	}
	return passes, nil
}
