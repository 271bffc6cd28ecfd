// Package yamltext parses the YAML files that people edit, with errors that say what to mend.
package yamltext

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"strings"

	"go.yaml.in/yaml/v3"
)

// Parse returns the root of the file's one document, or nil if it holds none.
// Errors quote nothing from the file, which may hold secrets.
func Parse(content []byte) (root *yaml.Node, err error) {
	for decoder := yaml.NewDecoder(bytes.NewReader(content)); ; {
		var document yaml.Node
		switch err := decoder.Decode(&document); {
		case errors.Is(err, io.EOF):
			return root, nil
		case err != nil:
			return nil, explain(content, err)
		case len(document.Content) == 0 || document.Content[0].Tag == "!!null":
		case root != nil:
			return nil, fmt.Errorf("line %d: a second document begins; remove the --- before it", document.Content[0].Line)
		default:
			root = document.Content[0]
		}
	}
}

// strays come with pasted text. The parser reports them on another line, or on none.
var strays = []struct{ text, name string }{
	{"```", "a Markdown fence; remove it"},
	{":\u00a0", "a no-break space after the colon; type a plain one"},
	{"\u00a0:", "a no-break space before the colon; remove it"},
}

func explain(content []byte, err error) error {
	cause := strings.TrimPrefix(err.Error(), "yaml: ")
	if strings.HasPrefix(cause, "unknown anchor") {
		return errors.New("a value begins with *; put it in quotes")
	}
	for i, line := range strings.Split(string(content), "\n") {
		if line = strings.TrimSpace(line); strings.HasPrefix(line, "//") {
			return fmt.Errorf("line %d: a comment begins with #, not with //", i+1)
		}
		for _, stray := range strays {
			if strings.Contains(line, stray.text) && !strings.HasPrefix(line, "#") {
				return fmt.Errorf("line %d: has %s", i+1, stray.name)
			}
		}
	}
	return fmt.Errorf("is not YAML: %s", cause)
}
