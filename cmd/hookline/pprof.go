package main

import (
	"fmt"
	"net"
	"net/http"
	"net/http/pprof"
	"time"

	"github.com/rs/zerolog"
)

// servePprof serves Go's profiles, without a token, until the process ends. An empty address serves nothing.
func servePprof(address string, log zerolog.Logger) error {
	if address == "" {
		return nil
	}
	listener, err := net.Listen("tcp", address)
	if err != nil {
		return fmt.Errorf("--pprof-listen: %w", err)
	}
	// Not pprof.Cmdline, which would show secrets that were given as flags.
	routes := http.NewServeMux()
	routes.HandleFunc("/debug/pprof/", pprof.Index)
	routes.HandleFunc("/debug/pprof/profile", pprof.Profile)
	routes.HandleFunc("/debug/pprof/trace", pprof.Trace)
	log.Info().Str("pprof", "http://"+listener.Addr().String()).Msg("serving profiles")
	go func() { _ = (&http.Server{Handler: routes, ReadHeaderTimeout: 10 * time.Second}).Serve(listener) }()
	return nil
}
