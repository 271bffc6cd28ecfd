package server

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"slices"
	"strings"

	"github.com/hookline/hookline/events"
	"github.com/hookline/hookline/internal/certs"
	"github.com/hookline/hookline/internal/destination"
	"github.com/hookline/hookline/internal/destination/amqpsender"
	"github.com/hookline/hookline/internal/destination/httpsender"
	"github.com/hookline/hookline/internal/destination/natssender"
	"github.com/hookline/hookline/internal/destination/oauth"
	"github.com/hookline/hookline/internal/guard"
	"github.com/hookline/hookline/internal/tracing"
)

// openDestinations comes before anything is waited for, so that a wrong flag is refused at once.
func (s *Server) openDestinations(context.Context) (err error) {
	cfg := destination.Config{UserAgent: "Hookline/" + s.version}
	if cfg.Guard, err = guard.New(s.settings.AllowNetworks); err != nil {
		return fmt.Errorf("--allow-networks: %w", err)
	}
	if cfg.TLS, err = certs.Client(s.settings.DeliveryCA, s.settings.DeliveryCert, s.settings.DeliveryKey); err != nil {
		return fmt.Errorf("--delivery-ca, --delivery-cert, --delivery-key: %w", err)
	}
	if cfg.Proxy, err = parseProxy(s.settings.DeliveryProxy); err != nil {
		return err
	}
	cfg.Tracer, err = tracing.New(tracing.Config{Endpoint: s.settings.OTLPEndpoint, Headers: s.settings.OTLPHeaders, Version: s.version, Log: s.log})
	if err != nil {
		return err
	}
	web, toNATS, toAMQP := httpsender.New(cfg), natssender.New(cfg), amqpsender.New(cfg)
	s.destinations = destination.Router{events.KindHTTP: oauth.New(web, cfg.UserAgent), events.KindNATS: toNATS, events.KindAMQP: toAMQP}
	s.closers = append(s.closers, cfg.Tracer.Close, web.Close, toNATS.Close, toAMQP.Close)
	return nil
}

// parseProxy quotes nothing, since the URL may hold a password.
func parseProxy(text string) (*url.URL, error) {
	if text = strings.TrimSpace(text); text == "" {
		return nil, nil //nolint:nilnil // No proxy.
	}
	if !strings.Contains(text, "://") {
		text = "http://" + text
	}
	proxy, err := url.Parse(text)
	if err != nil || proxy.Hostname() == "" || strings.Trim(proxy.Path+proxy.RawQuery+proxy.Fragment, "/") != "" ||
		!slices.Contains([]string{"http", "https", "socks5", "socks5h"}, proxy.Scheme) {
		return nil, errors.New("--delivery-proxy cannot be read; write it like http://user:password@proxy:3128, " +
			"with http, https or socks5, and percent-encode special characters in the password")
	}
	return proxy, nil
}
