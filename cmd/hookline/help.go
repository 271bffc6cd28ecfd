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
	if node := ctx.Selected(); node != nil && node.DefaultCmd != nil {
		ctx.Path = append(ctx.Path, &kong.Path{Parent: node.DefaultCmd, Command: node.DefaultCmd, Flags: node.DefaultCmd.Flags})
	}
	return kong.DefaultHelpPrinter(options, ctx)
}

// commandName is as much of a command as was understood before a mistake.
func commandName(err error) string {
	var names []string
	if mistake, ok := errors.AsType[*kong.ParseError](err); ok && mistake.Context != nil {
		for node := mistake.Context.Selected(); node != nil && node.Parent != nil; node = node.Parent {
			names = slices.Insert(names, 0, node.Name)
		}
	}
	return strings.Join(slices.Insert(names, 0, "hookline"), " ")
}
