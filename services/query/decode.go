package query

import (
	"bytes"
	"encoding"
	"errors"
	"fmt"
	"io"
	"reflect"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	jsonv1 "github.com/go-json-experiment/json/v1"

	"github.com/hookline/hookline/policy"
)

// maxDepth is jsontext's own limit.
const maxDepth = 10_000

var (
	strictOptions = json.JoinOptions(
		json.RejectUnknownMembers(true), json.MatchCaseInsensitiveNames(true), jsonv1.MatchCaseSensitiveDelimiter(true))
	// payloadOptions let through what is the receiver's business: repeated names and lone \uD800 escapes.
	payloadOptions = json.JoinOptions(strictOptions, jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true))
)

// decode reads the body into a pointer. An empty body leaves a struct at zero,
// for its handler to say which field it needs.
func (c *call) decode(into any) error {
	body, err := c.body()
	if err != nil || len(bytes.TrimSpace(body)) == 0 {
		return err
	}
	c.caller.Idempotency.Body = body
	return unmarshalBody(body, into)
}

// isUTF16 recognises a file that Windows PowerShell has saved.
func isUTF16(body []byte) bool {
	return bytes.HasPrefix(body, []byte("\xff\xfe")) || bytes.HasPrefix(body, []byte("\xfe\xff"))
}

func unmarshalBody(body []byte, into any) error {
	if isUTF16(body) {
		return badRequest("the body is in UTF-16; send it in UTF-8")
	}
	if err := json.Unmarshal(body, into, optionsFor(into)); err != nil {
		return badRequest("%s", describe(err))
	}
	return nil
}

func optionsFor(into any) json.Options {
	switch into.(type) {
	case *eventInput, *batch[batchEventInput], *testInput:
		return payloadOptions
	}
	return strictOptions
}

// describe words a decoding error in the body's terms rather than Go's.
func describe(err error) string {
	if fault, ok := errors.AsType[*policy.FieldError](err); ok {
		return fault.Error()
	}
	if syntax, ok := errors.AsType[*jsontext.SyntacticError](err); ok {
		switch {
		case strings.Count(string(syntax.JSONPointer), "/") >= maxDepth:
			return fmt.Sprintf("the body nests arrays and objects more than %d deep, which is the limit", maxDepth)
		case errors.Is(err, jsontext.ErrDuplicateName):
			return fieldPath(syntax.JSONPointer) + ": " + errGivenTwice.Error()
		case errors.Is(err, io.ErrUnexpectedEOF):
			return "the body is not JSON: it ends too early, within " + fieldPath(syntax.JSONPointer)
		}
		return fmt.Sprintf("the body is not JSON: %v, at byte %d, within %s", syntax.Err, syntax.ByteOffset, fieldPath(syntax.JSONPointer))
	}
	semantic, ok := errors.AsType[*json.SemanticError](err)
	if !ok {
		return "the body is not JSON"
	}
	path := fieldPath(semantic.JSONPointer)
	switch {
	case errors.Is(err, json.ErrUnknownName):
		return fmt.Sprintf("%s: is an unknown field; the fields are %s", path, strings.Join(fieldNames(semantic.GoType), ", "))
	case len(semantic.JSONValue) > 0: // Only a number that does not fit.
		return fmt.Sprintf("%s: %.40s is not %s in the allowed range", path, semantic.JSONValue, wanted(semantic.GoType))
	case semantic.JSONKind != '"' && isText(semantic.GoType):
		return fmt.Sprintf("%s: must be a string, not %s", path, found(semantic.JSONKind))
	case semantic.Err != nil:
		return path + ": " + strings.TrimPrefix(semantic.Err.Error(), path+": ")
	}
	return fmt.Sprintf("%s: must be %s, not %s", path, wanted(semantic.GoType), found(semantic.JSONKind))
}

// fieldPath turns /2/headers/a into [2].headers.a.
func fieldPath(pointer jsontext.Pointer) string {
	var path strings.Builder
	for token := range pointer.Tokens() {
		if path.Len() > 200 {
			break
		}
		if _, err := strconv.Atoi(token); err == nil {
			fmt.Fprintf(&path, "[%s]", token)
		} else {
			fmt.Fprintf(&path, ".%.80s", token)
		}
	}
	if path.Len() == 0 {
		return "the body"
	}
	return strings.TrimPrefix(path.String(), ".")
}

// fieldNames lists the fields of a body that a client can set.
func fieldNames(t reflect.Type) (names []string) {
	for f := range t.Fields() {
		if name, _, _ := strings.Cut(f.Tag.Get("json"), ","); f.Type != reflect.TypeFor[ignored]() {
			names = append(names, name)
		}
	}
	return names
}

func isText(t reflect.Type) bool {
	return t != nil && reflect.PointerTo(t).Implements(reflect.TypeFor[encoding.TextUnmarshaler]())
}

func wanted(t reflect.Type) string {
	switch t.Kind() {
	case reflect.Struct, reflect.Map:
		return "an object"
	case reflect.Slice:
		return "an array"
	case reflect.Bool:
		return "true or false"
	case reflect.Int:
		return "a whole number"
	case reflect.Float64:
		return "a number"
	default:
		return "a string"
	}
}

func found(kind jsontext.Kind) string {
	switch kind {
	case '{':
		return "an object"
	case '[':
		return "an array"
	case '"':
		return "a string"
	case '0':
		return "a number"
	default:
		return kind.String()
	}
}
