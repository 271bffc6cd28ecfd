package main

import "runtime/debug"

// release is set by the linker in release builds.
var release string

func version() string {
	if info, ok := debug.ReadBuildInfo(); release == "" && ok && info.Main.Version != "" && info.Main.Version != "(devel)" {
		return info.Main.Version
	}
	if release == "" {
		return "dev"
	}
	return release
}

type versionCmd struct {
	JSON bool `name:"json" help:"Print JSON, for scripts."`
}

func (versionCmd) Help() string { return "Example:\n\n  hookline version" }

func (c versionCmd) Run() error {
	return report(c.JSON, map[string]string{"version": version()}, "hookline %s", version())
}
