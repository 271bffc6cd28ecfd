package main

import (
	"fmt"
	"os"

	"github.com/alecthomas/kong"
	predict "github.com/posener/complete"
	"github.com/willabides/kongplete"

	"github.com/hookline/hookline/policy"
)

type completionCmd struct {
	Shell string `arg:"" enum:"bash,zsh,fish" help:"bash, zsh or fish."`
}

func (*completionCmd) Help() string {
	return `The script needs hookline on the PATH.

Examples:

  hookline completion bash >> ~/.bashrc
  hookline completion zsh >> ~/.zshrc
  hookline completion fish > ~/.config/fish/completions/hookline.fish`
}

// Each script calls the program with COMP_LINE set. Kongplete's own command
// would guess the shell, and fix the program's present path in the script.
var completionScripts = map[string]string{
	"bash": "complete -o default -C hookline hookline",
	"zsh":  "autoload -U +X compinit bashcompinit && compinit && bashcompinit\ncomplete -o default -C hookline hookline",
	"fish": "complete -c hookline -a '(env COMP_LINE=(commandline -cp) hookline)'",
}

func (c *completionCmd) Run() error {
	_, err := fmt.Println(completionScripts[c.Shell])
	return err
}

// complete reports whether a shell has asked for completions, which it then has.
func complete(parser *kong.Kong) bool {
	if os.Getenv("COMP_LINE") == "" {
		return false
	}
	root, err := kongplete.Command(parser, kongplete.WithPredictors(map[string]predict.Predictor{
		"policy":    predict.PredictOr(predict.PredictSet(policy.Presets()...), predict.PredictFiles("*.y*ml"), predict.PredictFiles("*.json")),
		"signature": predict.PredictSet("standard", "ed25519", "github", "shopify", "stripe", "svix"),
		"status":    predict.PredictSet("active", "paused", "disabled"),
		"format":    predict.PredictSet(contractFormats...),
	}))
	if err != nil {
		return false
	}
	logs := root.Sub["logs"]
	logs.Flags = logs.Sub["list"].GlobalFlags // Kongplete knows of no default command.
	root.Sub["logs"] = logs
	return predict.New("hookline", root).Complete()
}
