package query

import (
	"bytes"
	"flag"
	"mime"
	"net/http"
	"os"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"testing"

	"github.com/santhosh-tekuri/jsonschema/v6"
	"github.com/stretchr/testify/require"

	"github.com/hookline/hookline/internal/app"
	"github.com/hookline/hookline/internal/app/publish"
	"github.com/hookline/hookline/services/query/svix"
)

var update = flag.Bool("update", false, "rewrite docs/openapi.json")

// specification is the document, read back by a validator that shares no code with its writer.
type specification struct {
	text     []byte
	tree     any
	routes   []route
	patterns []*regexp.Regexp

	mu       sync.Mutex
	compiler *jsonschema.Compiler
}

var loadSpecification = sync.OnceValues(func() (spec *specification, err error) {
	spec = &specification{routes: (&Service{cfg: Config{Config: app.Config{Publisher: &publish.Publisher{}}}}).routes(), compiler: jsonschema.NewCompiler()}
	for _, r := range spec.routes {
		spec.patterns = append(spec.patterns, regexp.MustCompile(`(?i)^`+pathParameter.ReplaceAllString(strings.Replace(r.path, restParameter, `.+`, 1), `[^/]+`)+`/?$`))
	}
	if spec.text, err = document(spec.routes, ""); err != nil {
		return nil, err
	}
	if spec.tree, err = jsonschema.UnmarshalJSON(bytes.NewReader(spec.text)); err != nil {
		return nil, err
	}
	spec.compiler.AssertFormat()
	return spec, spec.compiler.AddResource("urn:openapi", spec.tree)
})

func spec(t *testing.T) *specification {
	s, err := loadSpecification()
	require.NoError(t, err)
	return s
}

var pointerEscaper = strings.NewReplacer("/", "~1")

func pointer(tokens ...string) (p string) {
	for _, token := range tokens {
		p += "/" + pointerEscaper.Replace(token)
	}
	return p
}

// at returns nil where the document holds nothing.
func (s *specification) at(pointer string) any {
	node := s.tree
	for _, token := range strings.Split(pointer, "/")[1:] {
		object, _ := node.(map[string]any)
		node = object[strings.ReplaceAll(token, "~1", "/")]
	}
	return node
}

func (s *specification) validate(t *testing.T, schemaAt, text string) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	schema, err := s.compiler.Compile("urn:openapi#" + schemaAt)
	require.NoError(t, err)
	value, err := jsonschema.UnmarshalJSON(strings.NewReader(text))
	require.NoError(t, err)
	return schema.Validate(value)
}

// requireDocumented fails unless the document gives the answer's status, media type and shape.
func requireDocumented(t *testing.T, request *http.Request, a answer) {
	t.Helper()
	s := spec(t)
	for i, r := range s.routes {
		if r.method != request.Method || !s.patterns[i].MatchString(request.URL.EscapedPath()) {
			continue
		}
		if a.status == http.StatusRequestHeaderFieldsTooLarge { // Refused before it has a route.
			break
		}
		response := pointer("paths", r.path, strings.ToLower(r.method), "responses", strconv.Itoa(a.status))
		require.NotNil(t, s.at(response), "%s is not documented: %.300s", response, a.body)
		if ref, ok := s.at(response + "/$ref").(string); ok {
			response = strings.TrimPrefix(ref, "#")
		}
		if s.at(response+"/content") == nil {
			require.Empty(t, a.body)
			return
		}
		media, _, err := mime.ParseMediaType(a.header.Get("Content-Type"))
		require.NoError(t, err)
		content := response + pointer("content", media)
		require.NotNil(t, s.at(content), "%s is not documented", content)
		if s.at(content+"/schema") != nil {
			require.NoError(t, s.validate(t, content+"/schema", a.body))
		}
		return
	}
	if a.body != "" && a.status >= http.StatusBadRequest && !strings.HasPrefix(request.URL.Path, "/console/") && !svix.Serves(request.URL.Path) {
		require.NoError(t, s.validate(t, "/components/schemas/Problem", a.body))
	}
}

func TestTheGeneratedDocumentIsFresh(t *testing.T) {
	const path = "../../docs/openapi.json"
	if *update {
		require.NoError(t, os.WriteFile(path, spec(t).text, 0o600))
	}
	stored, err := os.ReadFile(path)
	require.NoError(t, err)
	require.True(t, bytes.Equal(spec(t).text, stored), "docs/openapi.json is stale; run go test ./services/query -run Fresh -update")
}

func TestTheServedDocumentNamesTheVersion(t *testing.T) {
	c := start(t, func(cfg *Config) { cfg.Version = "1.2.3" })
	served := c.with("Authorization", "").get("/openapi.json").is(http.StatusOK).body
	require.Equal(t, strings.Replace(string(spec(t).text), `"version": "dev"`, `"version": "1.2.3"`, 1), served)
	require.NotContains(t, served, `"$schema"`)
}

func TestExamplesFitTheirSchemas(t *testing.T) {
	s := spec(t)
	for _, r := range s.routes {
		require.NotEmpty(t, r.summary, r.path)
		if r.handler.in != nil {
			body := pointer("paths", r.path, strings.ToLower(r.method), "requestBody", "content", "application/json", "schema")
			require.NoError(t, s.validate(t, body, r.example), r.id)
		}
	}
	for name, example := range answerExamples() {
		require.NoError(t, s.validate(t, "/components/schemas/"+name, encode(t, example)), name)
	}
	require.NoError(t, s.validate(t, "/components/schemas/WebhookInput", encode(t, answerExamples()["Webhook"])))
}

func TestSchemasRefuseWrongAnswers(t *testing.T) {
	log := encode(t, answerExamples()["Log"])
	for right, wrong := range map[string]string{
		`"status":"retrying"`: `"status":"lost"`, `"statusCode":503`: `"statusCode":"503"`, `"inProgress":true,`: ``,
	} {
		require.Error(t, spec(t).validate(t, "/components/schemas/Log", strings.Replace(log, right, wrong, 1)), wrong)
	}
}
