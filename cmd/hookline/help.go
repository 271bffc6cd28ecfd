package main

import (
	"errors"
	"slices"
	"strings"

	"github.com/alecthomas/kong"
)

func (*commands) Help() string {
	return `Examples:

  hookline demo
  hookline webhook add https://shop.example/hooks --event-types 'order.*'
  hookline publish order.created '{"total": 120}'
  hookline logs --follow`
}

// spellOut takes the other ways in which people ask for help and for the version.
func spellOut(args []string) []string {
	switch {
	case len(args) == 0:
		return []string{"--help"}
	case args[0] == "help":
		return append(slices.Clone(args[1:]), "--help")
	case args[0] == "--version":
		return []string{"version"}
	}
	return args
}

// printHelp shows, for `hookline logs --help`, the flags that `hookline logs` takes.
func printHelp(options kong.HelpOptions, ctx *kong.Context) error {
	hideAliases(ctx.Model.Node)
	if node := ctx.Selected(); node != nil && node.DefaultCmd != nil {
		ctx.Path = append(ctx.Path, &kong.Path{Parent: node.DefaultCmd, Command: node.DefaultCmd, Flags: node.DefaultCmd.Flags})
	}
	return kong.DefaultHelpPrinter(options, ctx)
}

// hideAliases keeps help to one name a command. The others are there to forgive a guess.
func hideAliases(node *kong.Node) {
	node.Aliases = nil
	for _, child := range node.Children {
		hideAliases(child)
	}
}

// explainMistake points to the help of as much of the command as was understood.
func explainMistake(parser *kong.Kong, err error) {
	note("hookline: %v", err)
	hideAliases(parser.Model.Node)
	name := "hookline"
	if mistake, ok := errors.AsType[*kong.ParseError](err); ok && mistake.Context != nil && mistake.Context.Selected() != nil {
		node := mistake.Context.Selected()
		if name = node.FullPath(); !node.Leaf() && node.DefaultCmd == nil {
			var names []string
			for _, child := range node.Children {
				names = append(names, child.Name)
			}
			note("The commands of %s are %s.", name, strings.Join(names, ", "))
		}
	}
	note("See %s --help.", name)
}
