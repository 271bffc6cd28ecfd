package openapi

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"slices"
	"strconv"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"go.yaml.in/yaml/v3"

	"github.com/hookline/hookline/internal/yamltext"
)

// maxWritten bounds one schema or example as JSON. A YAML file's aliases can multiply its size without end.
const maxWritten = 4 << 20

var errTooLarge = fmt.Errorf("has over %d MiB as JSON", maxWritten>>20)

// node is a JSON value that keeps the order of its members and the spelling of its numbers. A nil one is absent.
type node struct {
	// literal is the JSON of a value that is no array or object.
	literal  jsontext.Value
	isObject bool
	// names go with children, in an object.
	names    []string
	children []*node
	byName   map[string]*node
}

func newObject() *node { return &node{isObject: true, byName: map[string]*node{}} }

func newString(text string) *node {
	quoted, _ := jsontext.AppendQuote(nil, text) // What is not UTF-8 is replaced.
	return &node{literal: quoted}
}

// add ignores a name that the object has already.
func (n *node) add(name string, child *node) {
	if n.byName[name] == nil {
		n.names, n.children, n.byName[name] = append(n.names, name), append(n.children, child), child
	}
}

// get returns an object's member, or an array's item.
func (n *node) get(name string) *node {
	if n == nil {
		return nil
	}
	if i, err := strconv.Atoi(name); !n.isObject && err == nil && i >= 0 && i < len(n.children) {
		return n.children[i]
	}
	return n.byName[name]
}

func (n *node) values() []*node {
	if n == nil {
		return nil
	}
	return n.children
}

// text is a string's content, another literal's spelling, or empty.
func (n *node) text() string {
	if n == nil || n.literal.Kind() == 'n' {
		return ""
	}
	if text, err := jsontext.AppendUnquote(nil, n.literal); err == nil {
		return string(text)
	}
	return string(n.literal)
}

func (n *node) appendJSON(out []byte) (_ []byte, err error) {
	if len(out) > maxWritten {
		return nil, errTooLarge
	}
	if n.literal != nil {
		return append(out, n.literal...), nil
	}
	brackets := map[bool]string{true: "{}", false: "[]"}[n.isObject]
	out = append(out, brackets[0])
	for i, child := range n.children {
		if i > 0 {
			out = append(out, ',')
		}
		if n.isObject {
			out = append(append(out, newString(n.names[i]).literal...), ':')
		}
		if out, err = child.appendJSON(out); err != nil {
			return nil, err
		}
	}
	return append(out, brackets[1]), nil
}

// parse reads JSON as JSON, since YAML's parser refuses some of it.
func parse(content []byte) (*node, error) {
	if bytes.HasPrefix(bytes.TrimSpace(content), []byte("{")) {
		return parseJSON(content)
	}
	root, err := yamltext.Parse(content)
	if root == nil {
		return nil, err
	}
	return yamlNodes{}.convert(root)
}

func parseJSON(content []byte) (*node, error) {
	dec := jsontext.NewDecoder(bytes.NewReader(content))
	root, err := readJSON(dec)
	if err == nil {
		if _, err = dec.ReadToken(); errors.Is(err, io.EOF) {
			return root, nil
		}
		err = &jsontext.SyntacticError{ByteOffset: dec.InputOffset(), Err: errors.New("more follows the document")}
	}
	if syntax, ok := errors.AsType[*jsontext.SyntacticError](err); ok {
		return nil, fmt.Errorf("line %d: is not JSON: %w", 1+bytes.Count(content[:syntax.ByteOffset], []byte("\n")), syntax.Err)
	}
	return nil, fmt.Errorf("is not JSON: %w", err)
}

func readJSON(dec *jsontext.Decoder) (*node, error) {
	n := new(node)
	switch dec.PeekKind() {
	case '{':
		n = newObject()
	case '[':
	default:
		value, err := dec.ReadValue()
		return &node{literal: value.Clone()}, err
	}
	_, err := dec.ReadToken()
	for err == nil && dec.PeekKind() != '}' && dec.PeekKind() != ']' {
		var name, child *node
		if !n.isObject {
			child, err = readJSON(dec)
			n.children = append(n.children, child)
		} else if name, err = readJSON(dec); err == nil {
			child, err = readJSON(dec)
			n.add(name.text(), child)
		}
	}
	if err == nil {
		_, err = dec.ReadToken()
	}
	return n, err
}

// yamlNodes lets the aliases of an anchor share one node. An entry is nil while it is being converted.
type yamlNodes map[*yaml.Node]*node

func (done yamlNodes) convert(y *yaml.Node) (n *node, err error) {
	if y.Kind == yaml.AliasNode {
		y = y.Alias
	}
	if n, seen := done[y]; n != nil {
		return n, nil
	} else if seen {
		return nil, fmt.Errorf("line %d: an anchor holds its own alias; use a $ref", y.Line)
	}
	switch done[y] = nil; y.Kind {
	case yaml.MappingNode:
		n, err = done.mapping(y)
	case yaml.SequenceNode:
		n = &node{children: make([]*node, len(y.Content))}
		for i := 0; i < len(y.Content) && err == nil; i++ {
			n.children[i], err = done.convert(y.Content[i])
		}
	default:
		n, err = scalar(y)
	}
	done[y] = n
	return n, err
}

func (done yamlNodes) mapping(y *yaml.Node) (*node, error) {
	n := newObject()
	var merged []*node
	for pair := range slices.Chunk(y.Content, 2) {
		child, err := done.convert(pair[1])
		switch key := pair[0]; {
		case err != nil:
			return nil, err
		case key.ShortTag() == "!!merge" && child.isObject:
			merged = append(merged, child)
		case key.ShortTag() == "!!merge":
			merged = append(merged, child.children...)
		case key.Kind != yaml.ScalarNode:
			return nil, fmt.Errorf("line %d: a key must be plain text", key.Line)
		case n.get(key.Value) != nil:
			return nil, fmt.Errorf("line %d: %.80q is given twice", key.Line, key.Value)
		default:
			n.add(key.Value, child)
		}
	}
	for _, other := range merged {
		for i, name := range other.names {
			n.add(name, other.children[i])
		}
	}
	return n, nil
}

// scalar keeps a date as the text that it is in JSON.
func scalar(y *yaml.Node) (*node, error) {
	written := jsontext.Value(y.Value)
	switch y.ShortTag() {
	case "!!null":
		return &node{literal: jsontext.Value("null")}, nil
	case "!!bool":
		return &node{literal: bytes.ToLower(written)}, nil
	case "!!int", "!!float":
		if written.IsValid() {
			return &node{literal: written}, nil
		}
		var number float64
		err := y.Decode(&number)
		if err == nil {
			written, err = json.Marshal(number)
		}
		if err != nil {
			return nil, fmt.Errorf("line %d: JSON has no number %.40s", y.Line, y.Value)
		}
		return &node{literal: written}, nil
	}
	return newString(y.Value), nil
}
