package console

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	"go.yaml.in/yaml/v3"

	"github.com/hookline/hookline/internal/yamltext"
	"github.com/hookline/hookline/policy"
)

// A form shows a policy as a preset, and the overrides that turn that into it.

// presetChoice is an option of the form's list.
type presetChoice struct{ Value, Label string }

// presetValue is how a form names a preset. The names are the operator's words, so a customer's form has revisions.
func (v *visit) presetValue(name string) string {
	if preset, err := policy.Preset(name); err == nil && v.Portal != nil {
		return preset.Revision()
	}
	return name
}

func (v *visit) presetChoices() (choices []presetChoice) {
	for _, name := range policy.Presets() {
		preset, _ := policy.Preset(name)
		label := summary(preset)
		if v.Portal == nil {
			label = name + ": " + label
		}
		choices = append(choices, presetChoice{v.presetValue(name), label})
	}
	return choices
}

func presetOf(value string) (policy.Policy, error) {
	for _, name := range policy.Presets() {
		if preset, _ := policy.Preset(name); preset.Revision() == value {
			return preset, nil
		}
	}
	return policy.Preset(value)
}

// policySpec applies overrides to a preset. Without one it leaves them to the API, which knows the scheme's default.
func policySpec(preset, overrides string) (policy.Spec, error) {
	spec, err := parseOverrides(overrides)
	if err != nil || preset == "" {
		return spec, err
	}
	base, err := presetOf(preset)
	if err != nil {
		return spec, fmt.Errorf("preset: %w", err)
	}
	resolved, err := spec.Resolve(base)
	if err != nil {
		return spec, err
	}
	text, err := json.Marshal(resolved)
	if err == nil {
		err = json.Unmarshal(text, &spec)
	}
	return spec, err
}

// maxOverrides is small because YAML's check for repeated keys takes the square of their number.
const maxOverrides = 16 << 10

func parseOverrides(text string) (spec policy.Spec, err error) {
	if len(text) > maxOverrides {
		return spec, fmt.Errorf("policy: have %d bytes; the limit is %d", len(text), maxOverrides)
	}
	root, err := yamltext.Parse([]byte(text))
	switch {
	case err != nil:
		return spec, fmt.Errorf("policy: %w", err)
	case root == nil:
		return spec, nil
	case hasAlias(root): // A few can stand for gigabytes.
		return spec, errors.New("policy: YAML aliases are not taken here; write each value out")
	}
	err = root.Decode(&spec)
	return spec, err
}

func hasAlias(node *yaml.Node) bool {
	return node.Kind == yaml.AliasNode || slices.ContainsFunc(node.Content, hasAlias)
}

// overridesOf writes, as YAML, how p differs from its preset. Fields depend on each
// other, so it takes them all, and leaves out each without which the result is still p.
func overridesOf(p policy.Policy) (string, error) {
	preset, presetErr := policy.Preset(p.Preset)
	if presetErr == nil && preset.Revision() == p.Revision() {
		return "", nil
	}
	text, jsonErr := json.Marshal(p)
	root, err := yamltext.Parse(text)
	if err = cmp.Or(presetErr, jsonErr, err); err != nil {
		return "", err
	}
	prune(root, func() bool {
		var spec policy.Spec
		if root.Decode(&spec) != nil {
			return false
		}
		resolved, err := spec.Resolve(preset)
		return err == nil && resolved.Revision() == p.Revision()
	})
	text, err = yaml.Marshal(root)
	return string(text), err
}

// prune removes the members below node without which holds is still true, and gives the rest YAML's usual look.
func prune(node *yaml.Node, holds func() bool) {
	if node.Style = 0; node.Kind == yaml.SequenceNode {
		node.Style = yaml.FlowStyle
	}
	// Trying each of hundreds of outcomes would take the cube of their number, to save a few lines.
	const mostMembers = 20
	for i := 0; node.Kind == yaml.MappingNode && i < len(node.Content) && len(node.Content) <= 2*mostMembers; {
		all := node.Content
		if node.Content = slices.Concat(all[:i], all[i+2:]); !holds() {
			node.Content, i = all, i+2
		}
	}
	for _, child := range node.Content {
		prune(child, holds)
	}
}
