package audit

import (
	"fmt"
	"slices"
	"strings"

	"github.com/hookline/hookline/events"
)

const typePrefix = "hookline."

// Types selects facts by their type. It is a sorted list with commas, of whole
// types and of kinds such as hookline.webhook.*. The empty one selects all.
type Types string

// ParseTypes reads a list with commas, in any letter case and with or without "hookline.".
// It refuses a name that is no fact's, since a misspelt one would show a clean record.
func ParseTypes(list string) (Types, error) {
	var names []string
	for given := range strings.SplitSeq(list, ",") {
		if given = strings.TrimSpace(given); given == "" {
			continue
		}
		name := typePrefix + strings.TrimPrefix(strings.ToLower(given), typePrefix)
		if len(Types(name).known()) == 0 {
			return "", fmt.Errorf("%.60q is not a type of fact; name one such as secret.read, or a kind such as webhook.*", given)
		}
		names = append(names, name)
	}
	slices.Sort(names)
	return Types(strings.Join(slices.Compact(names), ",")), nil
}

func (list Types) has(t events.Type) bool {
	for name := range strings.SplitSeq(string(list), ",") {
		if kind, isKind := strings.CutSuffix(name, ".*"); name == string(t) || isKind && strings.HasPrefix(string(t), kind+".") {
			return true
		}
	}
	return list == ""
}

// known returns the types of this build that the list selects.
func (list Types) known() []events.Type {
	return slices.DeleteFunc(events.Types(), func(t events.Type) bool { return !list.has(t) })
}

// mayBeCarried reports whether the list selects facts of logs, which alone retention copies.
func (list Types) mayBeCarried() bool {
	return slices.ContainsFunc(list.known(), func(t events.Type) bool { return strings.HasPrefix(string(t), typePrefix+"delivery.") })
}
