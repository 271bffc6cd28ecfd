package hookline_test

import (
	"os/exec"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

const module = "github.com/hookline/hookline/"

// dependencies returns all that each package of the product imports, directly or not. Tests' imports are left out.
func dependencies(t *testing.T) map[string][]string { return list(t, ".Deps") }

func list(t *testing.T, field string) map[string][]string {
	out, err := exec.CommandContext(t.Context(), "go", "list", "-f", `{{.ImportPath}} {{join `+field+` " "}}`, "./...").Output()
	require.NoError(t, err)
	all := map[string][]string{}
	for line := range strings.Lines(strings.ReplaceAll(string(out), module, "./")) {
		names := strings.Fields(line)
		all[names[0]] = names[1:]
	}
	return all
}

func under(name string, roots []string) bool {
	return slices.ContainsFunc(roots, func(root string) bool { return name == root || strings.HasPrefix(name, root+"/") })
}

func TestImportRules(t *testing.T) {
	const plainText = "./internal/yamltext" // It only parses, and what it imports is checked too.
	stores := []string{"modernc.org/sqlite", "github.com/jackc/pgx", "github.com/nats-io/nats-server"}
	type rule struct{ packages, never []string }
	rules := map[string]rule{
		"the pure packages import no service and no store": {
			[]string{"./events", "./policy", "./signature"}, append([]string{"./services", "./internal", "./client"}, stores...),
		},
		"policy knows nothing of NATS": {[]string{"./policy"}, []string{"github.com/nats-io"}},
		"the state machine knows events and policy alone": {
			[]string{"./internal/delivery"}, append([]string{"./services", "./internal", "./client"}, stores...),
		},
		"what services share imports no service": {[]string{"./internal"}, []string{"./services", "./cmd"}},
		"the use cases know no surface": {
			[]string{"./internal/app"}, []string{"./client", "github.com/gofiber", "github.com/valyala/fasthttp", "github.com/danielgtaylor/huma"},
		},
		"deliveries go on without the database": {
			[]string{"./services/ingest", "./services/dispatcher"}, []string{"./internal/views", "modernc.org/sqlite", "github.com/jackc/pgx"},
		},
	}
	services := []string{"./services/ingest", "./services/dispatcher", "./services/projector", "./services/query", "./services/notifier"}
	for i, service := range services {
		rules[service+" imports no other service"] = rule{[]string{service}, slices.Delete(slices.Clone(services), i, i+1)}
	}

	all := dependencies(t)
	for name, rule := range rules {
		t.Run(name, func(t *testing.T) {
			for _, root := range rule.packages {
				require.DirExists(t, root, "it has moved")
			}
			for pkg, imports := range all {
				for _, imported := range imports {
					if under(pkg, rule.packages) && under(imported, rule.never) && imported != plainText {
						t.Errorf("%s imports %s", pkg, imported)
					}
				}
			}
		})
	}
}

func TestTheDispatcherLeavesJetStreamToTheWorkQueue(t *testing.T) {
	imports := list(t, ".Imports")["./services/dispatcher"]
	require.Contains(t, imports, "./internal/workqueue")
	for _, imported := range imports {
		require.False(t, under(imported, []string{"github.com/nats-io", "net/http"}), imported)
	}
}

func TestUseCasesKnowNoHTTPAndSurfacesNoNATS(t *testing.T) {
	all := list(t, ".Imports")
	require.Contains(t, all["./services/query"], "./internal/app")
	for pkg, imports := range all {
		for _, imported := range imports {
			if under(pkg, []string{"./internal/app"}) && under(imported, []string{"net/http"}) ||
				under(pkg, []string{"./services/query"}) && under(imported, []string{"./internal/broker", "github.com/nats-io"}) {
				t.Errorf("%s imports %s", pkg, imported)
			}
		}
	}
}
