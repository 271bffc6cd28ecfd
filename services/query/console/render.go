package console

import (
	"bytes"
	"crypto/sha256"
	"embed"
	"fmt"
	"html/template"
	"io/fs"
	"net/http"
	"path"
	"slices"
	"strings"
	"sync"

	"github.com/dustin/go-humanize"

	"github.com/hookline/hookline/internal/printable"
)

//go:embed pages static
var files embed.FS

// templates holds each page, joined with the files that begin with "shared".
var templates = sync.OnceValue(func() map[string]*template.Template {
	shared := template.Must(template.New("").Funcs(template.FuncMap{
		"static": staticPath, "schemePath": schemePath, "logPath": logPath, "eventPath": eventPath, "webhookPath": webhookPath,
		"line": oneLine, "short": shortLine, "text": withBreaks, "comma": humanize.Comma, "bytes": size, "millis": millis,
		"tone": tone, "eventTone": eventTone, "address": address, "lastAttempt": lastAttempt, "answer": answer, "highlight": highlight,
		"lines": lines, "firstLine": firstLine, "percent": percent, "volume": volume,
	}).ParseFS(files, "pages/shared*.html"))
	pages := map[string]*template.Template{}
	names, _ := fs.Glob(files, "pages/*.html") // Only a bad pattern fails.
	for _, name := range names {
		pages[strings.TrimSuffix(path.Base(name), ".html")] = template.Must(template.Must(shared.Clone()).ParseFS(files, name))
	}
	return pages
})

// view is what a template gets.
type view[T any] struct {
	*visit
	Title  string
	Notice notice
	// SchemeName is empty if the scheme has none, or the visitor may not read it.
	SchemeName string
	Page       T
}

func render[T any](v *visit, status int, name, title string, page T) error {
	return execute(v, status, name, "layout", view[T]{v, title, v.takeNotice(), v.schemeName(), page})
}

func (v *visit) schemeName() string {
	if v.Me == nil || v.Across() {
		return ""
	}
	scheme, _ := v.client.Scheme(v.ctx, v.Scheme)
	return scheme.Name
}

// Tab is the page's title in the browser. It names the scheme, since one is often open beside another.
func (v view[T]) Tab() string {
	scheme := printable.Short(v.SchemeName, 64)
	switch {
	case v.Me == nil || v.Portal != nil:
	case v.Across():
		scheme = "All schemes"
	case scheme == "" || scheme == v.Scheme:
		scheme = printable.Short(v.Scheme, 64)
	default:
		scheme += " (" + printable.Short(v.Scheme, 64) + ")"
	}
	return strings.Join(slices.Compact(slices.DeleteFunc([]string{v.Title, scheme, v.Product()}, func(part string) bool { return part == "" })), " · ")
}

// execute writes nothing if the template fails.
func execute[T any](v *visit, status int, file, name string, data T) error {
	var html bytes.Buffer
	if err := templates()[file].ExecuteTemplate(&html, name, data); err != nil {
		return err
	}
	v.w.Header().Set("Content-Type", "text/html; charset=utf-8")
	v.w.WriteHeader(status)
	_, _ = v.w.Write(v.rebase(html.Bytes())) // Only a visitor who has left can fail it.
	return nil
}

// download answers with a file that the browser saves and never shows.
func (v *visit) download(name string, content []byte) error {
	v.w.Header().Set("Content-Type", "application/octet-stream")
	v.w.Header().Set("Content-Disposition", `attachment; filename="`+name+`"`)
	_, _ = v.w.Write(content)
	return nil
}

// staticVersion changes with any static file, so that browsers may keep them for good.
var staticVersion = sync.OnceValue(func() string {
	hash := sha256.New()
	names, _ := fs.Glob(files, "static/*")
	for _, name := range names {
		content, _ := files.ReadFile(name) // It is embedded.
		hash.Write(content)
	}
	return fmt.Sprintf("%.6x", hash.Sum(nil))
})

func staticPath(name string) string { return root + "static/" + name + "?v=" + staticVersion() }

func serveStatic(w http.ResponseWriter, r *http.Request) {
	if r.URL.Query().Get("v") == staticVersion() {
		w.Header().Set("Cache-Control", "max-age=31536000, immutable")
	}
	http.ServeFileFS(w, r, files, "static/"+r.PathValue("name")) //nolint:gosec // All the files are public.
}
