package catalog

import (
	"cmp"
	"fmt"
	"math/big"
	"slices"
	"strconv"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/santhosh-tekuri/jsonschema/v6"
	"github.com/santhosh-tekuri/jsonschema/v6/kind"
	"golang.org/x/text/language"
	"golang.org/x/text/message"
)

// violation is one place at which a value breaks a schema.
type violation struct {
	path []string
	kind jsonschema.ErrorKind
	// first is why the first alternative failed, where all of them did.
	first *violation
}

// findViolation picks from the library's tree of failures the one that a person should mend first.
// The tree comes in the order of Go's maps, and the choice does not depend on that.
func findViolation(e *jsonschema.ValidationError) violation {
	here := violation{path: e.InstanceLocation, kind: e.ErrorKind}
	switch k := e.ErrorKind.(type) {
	case *kind.Required:
		return here.at(k.Missing[0])
	case *kind.AdditionalProperties:
		return here.at(slices.Min(k.Properties))
	case *kind.Contains, *kind.MinContains, *kind.PropertyNames: // Their causes are not faults, or lie in a name.
		return here
	case *kind.AnyOf, *kind.OneOf: // The alternative that got furthest is most likely the one that was meant.
		for i, cause := range e.Causes {
			if found := findViolation(cause); len(found.path) > len(here.path) {
				here = found
			} else if i == 0 {
				here.first = &found
			}
		}
		return here
	}
	for i, cause := range e.Causes {
		if found := findViolation(cause); i == 0 || slices.CompareFunc(found.path, here.path, compareTokens) < 0 {
			here = found
		}
	}
	return here
}

// compareTokens puts the index 9 before 10.
func compareTokens(a, b string) int { return cmp.Or(cmp.Compare(len(a), len(b)), cmp.Compare(a, b)) }

func (v violation) at(name string) violation {
	return violation{path: append(slices.Clone(v.path), name), kind: v.kind}
}

// String gives the place as a JSON pointer, and the reason.
func (v violation) String() string {
	var pointer jsontext.Pointer
	for _, token := range v.path {
		pointer = pointer.AppendToken(token)
	}
	if pointer == "" {
		return fmt.Sprintf(`at its root (""): %.300s`, v.reason())
	}
	return fmt.Sprintf("at %.500q: %.300s", string(pointer), v.reason())
}

// reason words those anew whose message would quote the value. It goes into facts, and an export that leaves out payloads keeps it.
func (v violation) reason() string {
	if v.first != nil {
		return "fits none of the alternatives; of the first: " + v.first.reason()
	}
	switch k := v.kind.(type) {
	case *kind.Required:
		return "is required"
	case *kind.AdditionalProperties, *kind.FalseSchema:
		return "is not allowed"
	case *kind.Pattern:
		return "must match the pattern " + k.Want
	case *kind.Minimum:
		return "must be at least " + decimal(k.Want)
	case *kind.Maximum:
		return "must be at most " + decimal(k.Want)
	case *kind.ExclusiveMinimum:
		return "must be above " + decimal(k.Want)
	case *kind.ExclusiveMaximum:
		return "must be below " + decimal(k.Want)
	case *kind.MultipleOf:
		return "must be a multiple of " + decimal(k.Want)
	case *kind.Format: // Only a schema's own formats are checked.
		return fmt.Sprintf("is not a valid %s: %v", k.Want, k.Err)
	case *kind.RefCycle:
		return "the schema's $ref leads back to itself"
	}
	return v.kind.LocalizedString(message.NewPrinter(language.English))
}

func decimal(number *big.Rat) string {
	if number.IsInt() {
		return number.RatString()
	}
	nearest, _ := number.Float64()
	return strconv.FormatFloat(nearest, 'f', -1, 64)
}
