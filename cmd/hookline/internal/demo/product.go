package demo

import (
	"context"
	"crypto/rand"
	_ "embed"
	"fmt"
	"html/template"
	"io"
	"net"
	"net/http"
	"strings"
	"time"

	"github.com/hookline/hookline/client"
	"github.com/hookline/hookline/events"
)

//go:embed product.html
var productHTML string

var productPage = template.Must(template.New("").Parse(productHTML))

const logo = `<svg xmlns="http://www.w3.org/2000/svg" width="24" height="24"><rect width="24" height="24" rx="6" fill="#0a7d55"/>` +
	`<path d="M6 9h12l-1 9H7zM9.5 9a2.5 3 0 0 1 5 0" fill="none" stroke="#fff" stroke-width="1.6" stroke-linejoin="round"/></svg>`

// startProduct serves a page of a company's product with the portal inside, as docs/guides/portal.md describes.
func startProduct(ctx context.Context, api *client.Client) (page string, stop func(), err error) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return "", nil, err
	}
	// To a browser, localhost is another site than 127.0.0.1. The random path stands in for the product's own sign-in.
	origin, path := "http://"+strings.Replace(listener.Addr().String(), "127.0.0.1", "localhost", 1), "/"+strings.ToLower(rand.Text())
	routes := http.NewServeMux()
	routes.HandleFunc("GET /logo.svg", func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "image/svg+xml")
		_, _ = io.WriteString(w, logo)
	})
	routes.HandleFunc("GET "+path, func(w http.ResponseWriter, r *http.Request) {
		link, err := api.CreatePortalLink(r.Context(), client.PortalLinkInput{ReturnURL: origin + path})
		if err != nil {
			http.Error(w, err.Error(), http.StatusBadGateway)
			return
		}
		w.Header().Set("Cache-Control", "no-store")
		_ = productPage.Execute(w, link.URL) // Only a visitor who has left can fail it.
	})
	web := &http.Server{Handler: routes, ReadHeaderTimeout: 10 * time.Second}
	go func() { _ = web.Serve(listener) }()
	stop = func() { _ = web.Close() }

	_, err = api.SetPortal(ctx, events.Portal{Name: "Example Commerce", LogoURL: origin + "/logo.svg", AccentColor: "#0a7d55", AllowedOrigins: []string{origin}})
	if err == nil {
		_, err = api.RenameScheme(ctx, events.DefaultScheme, "Acme Tea Shop")
	}
	if err != nil {
		stop()
		return "", nil, fmt.Errorf("brand the portal: %w", err)
	}
	return origin + path, stop, nil
}
