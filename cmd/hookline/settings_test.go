package main

import (
	"flag"
	"fmt"
	"os"
	"regexp"
	"strings"
	"testing"
)

var update = flag.Bool("update", false, "rewrite the table in docs/settings.md")

// literal finds what a flag's help means to be typed: URLs, addresses and other flags.
var literal = regexp.MustCompile(`[a-z]+://\S*[^\s,.:)]|[a-z]+://(\.\.\.)?|--[a-z-]+|\S+\{type\}|[\d.]+/\d+`)

func settingsTable() string {
	table := "| Flag | Environment | Default | Meaning |\n|---|---|---|---|\n"
	for _, setting := range serveFlags() {
		var value string
		if setting.Default != "" {
			value = "`" + setting.Default + "`"
		}
		help := strings.ReplaceAll(literal.ReplaceAllString(setting.Help, "`$0`"), "|", `\|`)
		table += fmt.Sprintf("| `--%s` | `%s` | %s | %s |\n", setting.Name, setting.Envs[0], value, help)
	}
	return table
}

func TestSettingsPageIsCurrent(t *testing.T) {
	const path = "../../docs/settings.md"
	page, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	stored, current := regexp.MustCompile(`(?m)^\| Flag \|.*\n(\|.*\n)*`).FindString(string(page)), settingsTable()
	switch {
	case stored == current:
	case *update && stored != "":
		if err := os.WriteFile(path, []byte(strings.Replace(string(page), stored, current, 1)), 0o644); err != nil {
			t.Fatal(err)
		}
	default:
		t.Error("docs/settings.md is stale; run: go test ./cmd/hookline -run SettingsPage -update")
	}
}
