package main

import (
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/alecthomas/kong"
	"go.yaml.in/yaml/v3"

	"github.com/hookline/hookline/internal/yamltext"
)

// configFile is the flag that names a YAML file of further flags.
type configFile string

// BeforeResolve is kong's hook for adding a source of values.
func (configFile) BeforeResolve(ctx *kong.Context, trace *kong.Path) error {
	path, _ := ctx.FlagValue(trace.Flag).(configFile)
	return useConfig(ctx, string(path))
}

// BeforeResolve covers a file that only the environment names, for which the flag's own hook is not called.
func (c *serveCmd) BeforeResolve(ctx *kong.Context) error {
	if slices.ContainsFunc(ctx.Path, func(p *kong.Path) bool { return p.Flag != nil && p.Flag.Name == "config" }) {
		return nil
	}
	return useConfig(ctx, string(c.Config))
}

func useConfig(ctx *kong.Context, path string) error {
	if path == "" {
		return nil
	}
	content, err := os.ReadFile(path) //nolint:gosec // The operator names the file.
	if err != nil {
		return fmt.Errorf("--config: %w", err)
	}
	values, err := parseConfig(content, ctx.Flags())
	if err != nil {
		return fmt.Errorf("%s: %w", path, err)
	}
	ctx.AddResolver(kong.ResolverFunc(func(_ *kong.Context, _ *kong.Path, flag *kong.Flag) (any, error) {
		value, ok := values[flag.Name]
		if !ok || slices.ContainsFunc(flag.Envs, func(name string) bool { return os.Getenv(name) != "" }) {
			return nil, nil //nolint:nilnil // Kong's way to say "no value".
		}
		return value, nil
	}))
	return nil
}

// parseConfig returns each setting's text by its flag's name. A key may be
// written as data-dir, data_dir or dataDir. Errors quote no value, since some are secrets.
func parseConfig(content []byte, flags []*kong.Flag) (map[string]string, error) {
	root, err := yamltext.Parse(content)
	if root == nil {
		return nil, err
	}
	if root.Kind != yaml.MappingNode {
		return nil, fmt.Errorf("line %d: expected settings like listen: 127.0.0.1:8080", root.Line)
	}
	letters := strings.NewReplacer("-", "", "_", "", " ", "").Replace
	values := map[string]string{}
	for pair := range slices.Chunk(root.Content, 2) {
		key := pair[0]
		at := slices.IndexFunc(flags, func(f *kong.Flag) bool { return strings.EqualFold(letters(f.Name), letters(key.Value)) })
		if at < 0 || flags[at].Name == "config" || flags[at].Name == "help" {
			return nil, fmt.Errorf("line %d: %q is not a setting; hookline serve --help lists them", key.Line, key.Value)
		}
		if _, twice := values[flags[at].Name]; twice {
			return nil, fmt.Errorf("line %d: %s is set twice", key.Line, key.Value)
		}
		var list []string
		var text *string
		switch {
		case flags[at].IsSlice() && pair[1].Decode(&list) == nil && list != nil:
			values[flags[at].Name] = strings.Join(list, ",")
		case pair[1].Decode(&text) != nil:
			return nil, fmt.Errorf("line %d: %s takes a single value", key.Line, key.Value)
		case text != nil:
			values[flags[at].Name] = *text
		}
	}
	return values, nil
}
