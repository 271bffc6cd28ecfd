package filter

import (
	"slices"

	"cel.dev/cel-go/cel"
	"cel.dev/cel-go/common/ast"
	"cel.dev/cel-go/common/operators"
	"cel.dev/cel-go/common/types"
	"cel.dev/cel-go/common/types/ref"
	"cel.dev/cel-go/common/types/traits"
)

const (
	// maxCost is in CEL's units, about one for each field read or comparison.
	// It lets an expression look at each of some 10,000 items once.
	maxCost = 100_000
	// One unit pays for making bytesPerUnit of text, or for comparing valuesPerUnit inside lists and maps.
	bytesPerUnit  = 100
	valuesPerUnit = 20

	// weighFunction returns its argument, and costs as much as that holds.
	weighFunction = "@weigh"
)

// costs charges for what CEL takes for one step whatever its size. A few dozen
// loops that each double a text or a list would otherwise use up the memory, or never end.
type costs struct{}

// CallCost implements CEL's ActualCostEstimator. It returns nil where CEL's own cost is to count.
func (costs) CallCost(function, overload string, _ []ref.Val, result ref.Val) *uint64 {
	size := 0
	switch function {
	case weighFunction:
		return new(uint64(countValues(result, (maxCost+1)*valuesPerUnit) / valuesPerUnit)) //nolint:gosec // A count.
	case operators.Add, ownFunction(operators.Add), jsonFunction, joinFunction:
		if function == operators.Add && overload != "" {
			return nil // CEL knows the operands' types, and charges by them.
		}
		if text, ok := result.(types.String); ok {
			size = len(text)
		} else if bytes, ok := result.(types.Bytes); ok {
			size = len(bytes)
		}
		return new(uint64(1 + size/bytesPerUnit))
	}
	return nil
}

// countValues counts a value and all those in it, and stops at limit.
func countValues(value ref.Val, limit int) int {
	count := 1
	switch value := value.(type) {
	case *types.Optional:
		if value.HasValue() {
			count += countValues(value.GetValue(), limit-count)
		}
	case types.String:
		count += len(value) / bytesPerUnit
	case traits.Iterable:
		object, isMap := value.(traits.Mapper)
		for items := value.Iterator(); count < limit && items.HasNext() == types.True; {
			item := items.Next()
			if isMap {
				item = object.Get(item)
			}
			count += countValues(item, limit-count)
		}
	}
	return count
}

func weighing() cel.EnvOption {
	value := cel.TypeParamType("T")
	return cel.Function(weighFunction, cel.Overload("weigh", []*cel.Type{value}, value, cel.UnaryBinding(func(v ref.Val) ref.Val { return v })))
}

// weighOperands returns a rewrite that makes a comparison pay before it begins, since nothing can interrupt it. Only loops can
// make a value that is larger than the payload and the expression together, so no other is weighed: a lookup in a list or a map stays one step.
func weighOperands(parsed *ast.AST) func(ast.Expr) {
	var loops []ast.ComprehensionExpr
	visit(parsed.Expr(), func(e ast.Expr) {
		if e.Kind() == ast.ComprehensionKind {
			loops = append(loops, e.AsComprehension())
		}
	})
	made, grows, costly := madeNames{}, false, map[int64]bool{}
	for range loops { // Each round reaches at least one loop further in.
		for _, loop := range loops {
			made[loop.AccuVar()] = true
			made[loop.IterVar()] = made[loop.IterVar()] || !made.itemsAreGiven(loop.IterRange())
			grows = grows || made[loop.IterVar()] || loop.AccuInit().Kind() != ast.LiteralKind
		}
	}
	visit(parsed.Expr(), func(e ast.Expr) {
		switch call := e.AsCall(); call.FunctionName() {
		case operators.Equals, operators.NotEquals, operators.In:
			costly[e.ID()] = grows && !made.isGiven(call.Args()[1]) // None looks at more than its right operand holds.
		}
	})
	factory, id := ast.NewExprFactory(), ast.MaxID(parsed)
	return func(e ast.Expr) {
		if call := e.AsCall(); costly[e.ID()] {
			id++
			e.SetKindCase(factory.NewCall(e.ID(), call.FunctionName(), call.Args()[0], factory.NewCall(id, weighFunction, call.Args()[1])))
		}
	}
}

// madeNames are the loops' variables that may hold what the expression has put together.
type madeNames map[string]bool

// isGiven reports whether a value is a constant, or a part of the event.
func (made madeNames) isGiven(e ast.Expr) bool {
	switch call := e.AsCall(); {
	case e.Kind() == ast.IdentKind:
		return !made[e.AsIdent()]
	case e.Kind() == ast.SelectKind:
		return made.isGiven(e.AsSelect().Operand())
	case call.FunctionName() == operators.Index:
		return made.itemsAreGiven(call.Args()[0])
	}
	constant := true
	visit(e, func(part ast.Expr) { constant = constant && part.Kind() != ast.IdentKind })
	return constant
}

// itemsAreGiven also holds for a list that filter() or map() has only picked from what is given.
func (made madeNames) itemsAreGiven(list ast.Expr) bool {
	switch list.Kind() {
	case ast.ListKind:
		return !slices.ContainsFunc(list.AsList().Elements(), func(item ast.Expr) bool { return !made.isGiven(item) })
	case ast.ComprehensionKind:
		// Their step is `result + [item]`, which a condition may guard.
		step := list.AsComprehension().LoopStep().AsCall()
		if step.FunctionName() == operators.Conditional {
			step = step.Args()[1].AsCall()
		}
		return step.FunctionName() == operators.Add && step.Args()[1].Kind() == ast.ListKind && made.itemsAreGiven(step.Args()[1])
	default:
		return made.isGiven(list)
	}
}

func visit(root ast.Expr, each func(ast.Expr)) { ast.PostOrderVisit(root, ast.NewExprVisitor(each)) }
