package policy

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/hookline/hookline/internal/yamltext"
)

const maxFileSize = 64 << 10

// Load returns the preset of that name, or else reads a JSON or YAML file. A
// file that names no preset overrides Default.
func Load(nameOrPath string) (Policy, error) {
	spec, err := LoadSpec(nameOrPath)
	if err != nil {
		return Policy{}, err
	}
	p, err := spec.Resolve(Default())
	if err != nil {
		return Policy{}, fmt.Errorf("%s: %w", nameOrPath, err)
	}
	return p, nil
}

// LoadSpec is Load without resolving, for a client that leaves the base to the
// server's default policy.
func LoadSpec(nameOrPath string) (Spec, error) {
	if p, err := Preset(nameOrPath); err == nil {
		return Spec{object{"preset": json.RawMessage(strconv.Quote(p.Preset))}}, nil
	}
	file, err := os.Open(nameOrPath) //nolint:gosec // The user names the file.
	if errors.Is(err, fs.ErrNotExist) {
		return Spec{}, fmt.Errorf("policy %q is neither a preset (%s) nor a file", nameOrPath, strings.Join(Presets(), ", "))
	}
	if err != nil {
		return Spec{}, fmt.Errorf("read policy: %w", err)
	}
	defer func() { _ = file.Close() }()

	spec, err := decodeFile(file)
	if err != nil {
		return Spec{}, fmt.Errorf("%s: %w", nameOrPath, err)
	}
	return spec, nil
}

// decodeFile reads JSON as the YAML that it also is.
func decodeFile(file io.Reader) (Spec, error) {
	data, err := io.ReadAll(io.LimitReader(file, maxFileSize+1))
	if err != nil {
		return Spec{}, err
	}
	if len(data) > maxFileSize {
		return Spec{}, fmt.Errorf("a policy file holds %d KiB at most", maxFileSize>>10)
	}
	var spec Spec
	root, err := yamltext.Parse(data)
	if root != nil {
		err = root.Decode(&spec)
	}
	if err != nil {
		return Spec{}, err
	}
	if spec.fields == nil {
		return Spec{}, errors.New("the file holds no policy")
	}
	return spec, nil
}

// UnmarshalYAML reads the same fields as UnmarshalJSON.
func (s *Spec) UnmarshalYAML(node *yaml.Node) error {
	keysAsText(node)
	var value any
	if err := node.Decode(&value); err != nil {
		return err
	}
	data, err := json.Marshal(value)
	if err != nil {
		return invalid("", "%v", err)
	}
	return s.UnmarshalJSON(data)
}

// keysAsText makes the 410 of "410: disable" a string, as JSON needs.
func keysAsText(node *yaml.Node) {
	for i, child := range node.Content {
		if node.Kind == yaml.MappingNode && i%2 == 0 && child.Tag == "!!int" {
			child.Tag = "!!str"
		}
		keysAsText(child)
	}
}
