package events

import (
	"errors"
	"fmt"
	"strings"
	"unicode"
	"unicode/utf8"
)

const (
	// UIDPrefix and a uid name a scheme or a webhook where its id could stand.
	UIDPrefix = "uid:"
	// MaxUIDLength is in bytes.
	MaxUIDLength = 256
)

// CutUID returns the uid in text such as uid:auth0|5f7c, and whether text has that form.
// The prefix may be in any letter case. The uid keeps its own, and is not checked.
func CutUID(text string) (uid string, found bool) {
	text = strings.TrimSpace(text)
	if len(text) < len(UIDPrefix) || !strings.EqualFold(text[:len(UIDPrefix)], UIDPrefix) {
		return "", false
	}
	return strings.TrimSpace(text[len(UIDPrefix):]), true
}

// ParseSchemeName returns the canonical form of a scheme's id, or of [UIDPrefix] and a uid.
func ParseSchemeName(text string) (string, error) {
	uid, isUID := CutUID(text)
	if !isUID {
		return ParseSchemeID(text)
	}
	if err := CheckUID(uid); err != nil {
		return "", err
	}
	return UIDPrefix + uid, nil
}

// CheckUID refuses text that cannot be the owner's own id of a scheme or a webhook.
func CheckUID(uid string) error { return checkName("uid", uid, MaxUIDLength) }

// CheckImportedID refuses text that cannot be the id that a scheme or a webhook had elsewhere.
func CheckImportedID(id string) error { return checkName("id", id, MaxUIDLength) }

// checkName refuses a name that could not travel in a header, or that would look the same as another.
func checkName(kind, name string, limit int) error {
	switch {
	case name == "":
		return errors.New("the " + kind + " is empty")
	case len(name) > limit:
		return fmt.Errorf("the %s %.40q... has %d bytes; the limit is %d", kind, name, len(name), limit)
	case !utf8.ValidString(name) || strings.ContainsFunc(name, unprintable):
		return fmt.Errorf("the %s %q holds a control or invisible character, or is not UTF-8", kind, name)
	}
	return nil
}

// unprintable lets the joiners through, which Persian, Indic scripts and emoji are spelt with.
func unprintable(r rune) bool {
	return unicode.In(r, unicode.Cc, unicode.Cf, unicode.Zl, unicode.Zp) && !unicode.Is(unicode.Join_Control, r)
}
