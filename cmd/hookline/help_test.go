package main

import (
	"io"
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/alecthomas/kong"
)

var (
	exampleLine = regexp.MustCompile(`(?m)^ *hookline (.*?)(?: +[<>|#].*)?$`)
	shellWord   = regexp.MustCompile(`'[^']*'|"[^"]*"|\S+`)
	shellBlock  = regexp.MustCompile("(?s)```sh\n.*?```")
)

// parseExamples checks that the commands in a text would be understood, and returns them.
func parseExamples(t *testing.T, text string) (commands []string) {
	t.Helper()
	for _, example := range exampleLine.FindAllStringSubmatch(text, -1) {
		var args []string
		for _, word := range shellWord.FindAllString(example[1], -1) {
			args = append(args, strings.ReplaceAll(strings.Trim(word, `'"`), "$ID", "3fa85f64-5717-4562-b3fc-2c963f66afa6"))
		}
		if strings.Contains(example[1], "--config") {
			continue // It would read the file.
		}
		parser := newParser(t.Context())
		parser.Stdout = io.Discard
		ctx, err := parser.Parse(args)
		if err != nil {
			t.Errorf("%s: %v", example[0], err)
			continue
		}
		commands = append(commands, ctx.Selected().FullPath())
	}
	return commands
}

func TestEveryCommandHasExamplesThatParse(t *testing.T) {
	var visit func(*kong.Node)
	visit = func(node *kong.Node) {
		if node.DefaultCmd == nil { // Its help is that command's.
			examples := parseExamples(t, node.Detail)
			if len(examples) == 0 {
				t.Errorf("%s has no example", node.FullPath())
			}
			for _, command := range examples {
				if !strings.HasPrefix(command, node.FullPath()) {
					t.Errorf("%s has an example of %s", node.FullPath(), command)
				}
			}
		}
		for _, flag := range node.Flags {
			if flag.Help == "" {
				t.Errorf("%s --%s has no help", node.FullPath(), flag.Name)
			}
		}
		for _, child := range node.Children {
			visit(child)
		}
	}
	visit(newParser(t.Context()).Model.Node)
}

func TestTheManualNamesEveryCommand(t *testing.T) {
	manual, err := os.ReadFile("../../docs/cli.md")
	if err != nil {
		t.Fatal(err)
	}
	parseExamples(t, strings.Join(shellBlock.FindAllString(string(manual), -1), "\n"))
	model := newParser(t.Context()).Model
	hideAliases(model.Node)
	for _, command := range model.Leaves(true) {
		if name := strings.Replace(command.Path(), "logs list", "logs", 1); !strings.Contains(string(manual), "`"+name) {
			t.Errorf("docs/cli.md lacks `%s`", name)
		}
	}
}
