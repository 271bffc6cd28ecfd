package main

import (
	"fmt"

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

// complete answers a shell that asks for completions, and then ends the process.
func complete(parser *kong.Kong) {
	kongplete.Complete(parser, kongplete.WithPredictors(map[string]predict.Predictor{
		"policy":    predict.PredictOr(predict.PredictSet(policy.Presets()...), predict.PredictFiles("*.y*ml"), predict.PredictFiles("*.json")),
		"signature": predict.PredictSet("standard", "ed25519", "github", "shopify", "stripe"),
		"status":    predict.PredictSet("active", "paused", "disabled"),
		"format":    predict.PredictSet(contractFormats...),
	}))
}
