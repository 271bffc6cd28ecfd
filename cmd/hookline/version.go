package main

import (
	"fmt"
	"runtime/debug"
)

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

type versionCmd struct{}

func (versionCmd) Help() string { return "Example:\n\n  hookline version" }

func (versionCmd) Run() error {
	fmt.Println("hookline", version())
	return nil
}
