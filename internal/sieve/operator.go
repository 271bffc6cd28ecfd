package sieve

import "strings"

// Op is how a field is compared with a value.
type Op int

// The operators. Contains, StartsWith, EndsWith and Mentions apply to [Text] alone.
const (
	Equal Op = iota
	NotEqual
	Greater
	Less
	GreaterOrEqual
	LessOrEqual
	Contains
	StartsWith
	EndsWith
	// OnDay is == or, negated, != with a date alone. The value is that day's midnight.
	OnDay
	// Mentions looks for the value as a [Phrase]. It always ignores case.
	Mentions
)

func (op Op) needsText() bool { return op == Contains || op == StartsWith || op == EndsWith }

func (op Op) isEquality() bool { return op == Equal || op == NotEqual }

// operator is an Op as it was written.
type operator struct {
	spelling           string
	op                 Op
	negate, ignoreCase bool
}

// operators puts each spelling before those that it starts with.
var operators = []operator{
	{spelling: "==", op: Equal},
	{spelling: "!=", op: NotEqual},
	{spelling: ">=", op: GreaterOrEqual},
	{spelling: "<=", op: LessOrEqual},
	{spelling: ">", op: Greater},
	{spelling: "<", op: Less},
	{spelling: "@=", op: Contains},
	{spelling: "_=", op: StartsWith},
	{spelling: "_-=", op: EndsWith},
	{spelling: "~=", op: Mentions, ignoreCase: true},
	{spelling: "!@=", op: Contains, negate: true},
	{spelling: "!_=", op: StartsWith, negate: true},
	{spelling: "!_-=", op: EndsWith, negate: true},
}

// leadingOperator returns the longest operator that text starts with.
func leadingOperator(text string) (operator, bool) {
	for _, o := range operators {
		rest, found := strings.CutPrefix(text, o.spelling)
		if !found {
			continue
		}
		if strings.HasPrefix(rest, "*") && (o.op.needsText() || o.op.isEquality()) {
			o.spelling, o.ignoreCase = o.spelling+"*", true
		}
		return o, true
	}
	return operator{}, false
}

// cutOperator cuts a term at its leftmost unescaped operator.
func cutOperator(term string) (names string, o operator, values string, found bool) {
	for i := 0; i < len(term); i += 1 + escaped(term[i:]) {
		if o, found = leadingOperator(term[i:]); found {
			return term[:i], o, term[i+len(o.spelling):], true
		}
	}
	return "", operator{}, "", false
}

// escaped returns how many bytes a backslash at the start of text escapes.
func escaped(text string) int {
	rest, found := strings.CutPrefix(text, `\`)
	if !found || rest == "" {
		return 0
	}
	if strings.ContainsAny(rest[:1], `,|\`) {
		return 1
	}
	o, _ := leadingOperator(rest)
	return len(o.spelling)
}

var escaper = strings.NewReplacer(`\`, `\\`, `,`, `\,`, `|`, `\|`)

// Literal is text as a filter's value. A space before it keeps a leading * out of the operator.
func Literal(text string) string {
	if strings.EqualFold(text, "null") {
		return `\` + text
	}
	return escaper.Replace(text)
}

// split cuts text at each unescaped separator. The parts keep their escapes and lose their outer spaces.
func split(text string, separator byte) []string {
	var parts []string
	start := 0
	for i := 0; i < len(text); i += 1 + escaped(text[i:]) {
		if text[i] == separator {
			parts, start = append(parts, strings.TrimSpace(text[start:i])), i+1
		}
	}
	return append(parts, strings.TrimSpace(text[start:]))
}

func unescape(text string) string {
	var plain strings.Builder
	for text != "" {
		n := escaped(text)
		if n > 0 {
			text = text[1:]
		}
		n = max(n, 1)
		plain.WriteString(text[:n])
		text = text[n:]
	}
	return plain.String()
}
