package filter

import (
	"math"
	"strings"

	"cel.dev/cel-go/cel"
	"cel.dev/cel-go/common/ast"
	"cel.dev/cel-go/common/operators"
	"cel.dev/cel-go/common/overloads"
	"cel.dev/cel-go/common/types"
	"cel.dev/cel-go/common/types/ref"
	"cel.dev/cel-go/common/types/traits"
)

// JSON has one kind of number, and CEL three that do not mix: it would refuse data.quantity * 2, and make
// string(data.id) "1.234567e+06". A transformation's arithmetic and string() are therefore the ones here.

const (
	jsonFunction = "json"
	joinFunction = "join"
	// maxText is the most bytes that an expression can pay for.
	maxText = maxCost * bytesPerUnit
)

// arithmetic holds CEL's own operators.
var arithmetic = map[string]func(a, b ref.Val) ref.Val{
	operators.Add:      operator(traits.Adder.Add),
	operators.Subtract: operator(traits.Subtractor.Subtract),
	operators.Multiply: operator(traits.Multiplier.Multiply),
	operators.Divide:   operator(traits.Divider.Divide),
	operators.Modulo:   operator(traits.Modder.Modulo),
}

func operator[Trait any](apply func(Trait, ref.Val) ref.Val) func(a, b ref.Val) ref.Val {
	return func(a, b ref.Val) ref.Val {
		if operand, ok := a.(Trait); ok {
			return apply(operand, b)
		}
		return types.NoSuchOverloadErr()
	}
}

// ownFunction names what stands in for one of CEL's. No expression can spell it.
func ownFunction(name string) string { return "@own" + name }

func functions() []cel.EnvOption {
	one, two := []*cel.Type{cel.DynType}, []*cel.Type{cel.DynType, cel.DynType}
	all := []cel.EnvOption{
		cel.Function(ownFunction(overloads.TypeConvertString), cel.Overload("own_string", one, cel.StringType, cel.UnaryBinding(toString))),
		cel.Function(jsonFunction, cel.Overload("json", one, cel.StringType, cel.UnaryBinding(toJSON))),
		cel.Function(joinFunction, cel.MemberOverload("list_join", []*cel.Type{cel.ListType(cel.DynType), cel.StringType}, cel.StringType, cel.BinaryBinding(join))),
	}
	for name := range arithmetic {
		compute := func(a, b ref.Val) ref.Val { return compute(name, a, b) }
		all = append(all, cel.Function(ownFunction(name), cel.Overload("own"+name, two, cel.DynType, cel.BinaryBinding(compute))))
	}
	return all
}

// useOwnFunctions leaves alone the step of a loop, whose variable begins with @ too.
func useOwnFunctions(e ast.Expr) {
	if e.Kind() != ast.CallKind || e.AsCall().IsMemberFunction() {
		return
	}
	name, args := e.AsCall().FunctionName(), e.AsCall().Args()
	if name == overloads.TypeConvertString || (arithmetic[name] != nil && !strings.HasPrefix(args[0].AsIdent(), "@")) {
		e.SetKindCase(ast.NewExprFactory().NewCall(e.ID(), ownFunction(name), args...))
	}
}

// compute is exact for whole numbers within 64 bits. It differs from CEL only where an operand is a double.
func compute(name string, a, b ref.Val) ref.Val {
	apply := arithmetic[name]
	x, xIsNumber := asDouble(a)
	y, yIsNumber := asDouble(b)
	_, aIsLong := a.(longWhole)
	_, bIsLong := b.(longWhole)
	switch {
	case aIsLong || bIsLong:
		return types.NewErr("integer overflow")
	case !xIsNumber || !yIsNumber || (a.Type() != types.DoubleType && b.Type() != types.DoubleType):
		return apply(a, b)
	}
	i, aIsWhole := asWhole(a)
	j, bIsWhole := asWhole(b)
	if !aIsWhole || !bIsWhole || (name == operators.Divide && j != 0 && i%j != 0) {
		return apply(x, y)
	}
	result := apply(i, j)
	if whole, ok := result.(types.Int); ok && whole < maxExact && whole > -maxExact {
		return types.Double(whole) // As the payload would have it, or a division that follows would round.
	}
	return result
}

func asDouble(value ref.Val) (types.Double, bool) {
	switch number := value.(type) {
	case types.Double:
		return number, true
	case types.Int:
		return types.Double(number), true
	}
	return 0, false
}

func asWhole(value ref.Val) (types.Int, bool) {
	if double, ok := value.(types.Double); ok {
		return types.Int(double), math.Abs(float64(double)) <= maxExact && math.Trunc(float64(double)) == float64(double)
	}
	whole, ok := value.(types.Int)
	return whole, ok
}

func toString(value ref.Val) ref.Val {
	switch value.(type) {
	case types.Double, longWhole:
		return toJSON(value)
	}
	return value.ConvertToType(types.StringType)
}

func toJSON(value ref.Val) ref.Val {
	text, err := appendJSON(nil, value, maxText)
	if err != nil {
		return types.WrapErr(err)
	}
	return types.String(text)
}

// join takes any items that string() takes.
func join(list, separator ref.Val) ref.Val {
	items, isList := list.(traits.Lister)
	between, isText := separator.(types.String)
	if !isList || !isText {
		return types.NoSuchOverloadErr()
	}
	var joined strings.Builder
	for i, each := 0, items.Iterator(); each.HasNext() == types.True; i++ {
		item := toString(each.Next())
		text, ok := item.(types.String)
		if !ok {
			return item
		}
		if i > 0 {
			joined.WriteString(string(between))
		}
		if joined.WriteString(string(text)); joined.Len() > maxText || i > maxCost {
			return types.WrapErr(errTooLarge)
		}
	}
	return types.String(joined.String())
}
