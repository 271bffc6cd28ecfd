package query

import (
	"slices"
	"strconv"
	"strings"
)

// parameter is a query key or a header.
type parameter struct {
	name string
	// kind is a JSON Schema type; string if empty.
	kind        string
	description string
	example     string
}

// readQuery matches keys in any letter case. It refuses unknown ones, because a
// misspelt filter that is ignored returns, or unsubscribes, everything.
func (c *call) readQuery(known []parameter) error {
	for rawKey, rawValue := range c.http.Request().URI().QueryArgs().All() {
		key, value := strings.TrimSpace(string(rawKey)), strings.TrimSpace(string(rawValue))
		at := slices.IndexFunc(known, func(p parameter) bool { return strings.EqualFold(p.name, key) })
		switch {
		case key == "_": // What browsers' libraries add to get past caches.
		case at < 0:
			return unknownKey(key, known)
		case value == "":
		case c.query[known[at].name] != "":
			return badRequest("%s: is given twice in the query", known[at].name)
		case c.query == nil:
			c.query = map[string]string{known[at].name: value}
		default:
			c.query[known[at].name] = value
		}
	}
	return nil
}

func unknownKey(key string, known []parameter) error {
	if len(known) == 0 {
		return badRequest("%.80q is an unknown query key; this route takes none", key)
	}
	names := make([]string, len(known))
	for i, p := range known {
		names[i] = p.name
	}
	return badRequest("%.80q is an unknown query key; the keys are %s", key, strings.Join(names, ", "))
}

// number reads a whole number from 1 to limit.
func (c *call) number(key string, fallback, limit int) (int, error) {
	text, given := c.query[key]
	if !given {
		return fallback, nil
	}
	n, err := strconv.Atoi(text)
	if err != nil || n < 1 || n > limit {
		return 0, badRequest("%s: %.40q is not a whole number from 1 to %d", key, text, limit)
	}
	return n, nil
}

func (c *call) flag(key string) (bool, error) {
	text, given := c.query[key]
	if !given {
		return false, nil
	}
	on, err := strconv.ParseBool(strings.ToLower(text))
	if err != nil {
		return false, badRequest("%s: %.40q is not true or false", key, text)
	}
	return on, nil
}
