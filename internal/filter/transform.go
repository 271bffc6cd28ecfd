package filter

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"

	"cel.dev/cel-go/cel"
	"cel.dev/cel-go/common/ast"
	"cel.dev/cel-go/common/operators"
	"cel.dev/cel-go/common/types"
)

const (
	idVariable   = "eventId"
	timeVariable = "eventTime"
)

var transformEnvironment = sync.OnceValues(func() (*cel.Env, error) {
	return newEnvironment(append(functions(), cel.OptionalTypes(), cel.Variable(idVariable, cel.StringType), cel.Variable(timeVariable, cel.TimestampType))...)
})

// Transform is a compiled transformation. It is safe for concurrent use.
type Transform struct {
	program    cel.Program
	expression string
	source     *ast.SourceInfo
	// members are those of data that it reads. It is nil if it may read any.
	members []string
}

// CompileTransform refuses an expression that is not well typed.
func CompileTransform(expression string) (*Transform, error) {
	// With CEL's own functions first, which know their operands' types.
	if _, _, err := check(transformEnvironment, expression); err != nil {
		return nil, err
	}
	env, checked, err := check(transformEnvironment, expression, useOwnFunctions)
	if err != nil {
		return nil, err
	}
	program, err := plan(env, checked)
	if err != nil {
		return nil, err
	}
	return &Transform{program, expression, checked.NativeRep().SourceInfo(), membersRead(checked.NativeRep().Expr())}, nil
}

func membersRead(root ast.Expr) []string {
	names, uses := []string{}, 0
	ast.PostOrderVisit(root, ast.NewExprVisitor(func(e ast.Expr) {
		switch call := e.AsCall(); {
		case e.AsIdent() == dataVariable:
			uses++
		case e.Kind() == ast.SelectKind && e.AsSelect().Operand().AsIdent() == dataVariable:
			names = append(names, e.AsSelect().FieldName())
		case slices.Contains([]string{operators.OptSelect, operators.Index, operators.OptIndex}, call.FunctionName()) && call.Args()[0].AsIdent() == dataVariable:
			if name, ok := call.Args()[1].AsLiteral().(types.String); ok {
				names = append(names, string(name))
			}
		}
	}))
	if uses > len(names) {
		return nil
	}
	return names
}

// TransformError says why a transformation gave no body. As an error it may quote the payload.
type TransformError struct {
	detail string
	// Reason never quotes the payload, so it can be recorded where that is sealed, and kept where it is erased.
	Reason string
}

func (f *TransformError) Error() string { return f.detail }

// Apply returns the result as JSON of up to limit bytes.
func (t *Transform) Apply(e *Event, limit int) ([]byte, *TransformError) {
	data, err := e.exact.read(e.Payload, t.members)
	if err != nil {
		return nil, &TransformError{"read payload: " + err.Error(), "the payload cannot be read"}
	}
	result, err := evaluate(t.program, map[string]any{typeVariable: e.Type, dataVariable: data, idVariable: e.ID, timeVariable: e.Time.UTC()})
	if err != nil {
		return nil, t.failure(err)
	}
	body, err := appendJSON(make([]byte, 0, 256), result, limit)
	if errors.Is(err, errTooLarge) {
		err = fmt.Errorf("%w: the payload limit is %d bytes", err, limit)
	}
	if err != nil {
		return nil, &TransformError{err.Error(), err.Error()}
	}
	return body, nil
}

// plainErrors are the beginnings of CEL's errors, as far as they cannot quote a value.
var plainErrors = []string{
	"no such key", "index out of bounds", "index out of range", "division by zero", "modulus by zero", "integer overflow", "unsigned integer overflow",
	"type conversion error", "invalid RFC 3339 timestamp", "timestamp overflow", "unknown time zone", "error parsing regexp", "optional.none() dereference",
	"operation cancelled: actual cost limit exceeded", "operation interrupted", errTooLarge.Error(),
}

func (t *Transform) failure(err error) *TransformError {
	f := &TransformError{fmt.Sprintf("%.300s", err), "a value cannot be used as it is"}
	key, isKey := strings.CutPrefix(f.detail, "no such key: ")
	switch at := slices.IndexFunc(plainErrors, func(start string) bool { return strings.HasPrefix(f.detail, start) }); {
	case strings.HasPrefix(f.detail, "no such overload"):
		f.Reason = "an operator or function got a value of the wrong type (to join a number to text, write string(data.id))"
		f.detail = f.Reason
	case errors.Is(err, errNotJSON), isKey && strings.Contains(t.expression, key):
		f.Reason = f.detail
	case at >= 0:
		f.Reason = plainErrors[at]
	}
	if cause, ok := errors.AsType[*types.Err](err); ok {
		if at := t.source.GetStartLocation(cause.NodeID()); at.Line() > 0 {
			f.Reason, f.detail = f.Reason+", at "+place(at), f.detail+", at "+place(at)
		}
	}
	return f
}
