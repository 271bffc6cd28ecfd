package compat_test

import (
	"cmp"
	"fmt"
	"path"
	"slices"
	"strings"
)

// document is the part of OpenAPI 3.1 that Hookline's document uses.
type document struct {
	Paths      map[string]map[string]operation
	Components struct {
		Schemas   map[string]*schema
		Responses map[string]message
	}
}

type operation struct {
	OperationID string
	Security    []map[string][]string
	Parameters  []parameter
	RequestBody message
	Responses   map[string]message
}

type parameter struct {
	Name, In string
	Required bool
	Schema   *schema
}

func (p parameter) key() string { return p.In + " " + strings.ToLower(p.Name) }

// message is a request's body or a response.
type message struct {
	Ref      string `json:"$ref"`
	Required bool
	Headers  map[string]parameter
	Content  map[string]struct{ Schema *schema }
}

// comparison gathers the changes that would break a client of the earlier document.
type comparison struct {
	then, now document
	breaks    []string
}

func breaks(then, now document) []string {
	c := &comparison{then: then, now: now}
	for route, methods := range then.Paths {
		for method, old := range methods {
			if op, kept := now.Paths[route][method]; kept {
				c.operation(method+" "+route, old, op)
			} else {
				c.report(method+" "+route, "is gone")
			}
		}
	}
	slices.Sort(c.breaks)
	return c.breaks
}

func (c *comparison) report(at, format string, args ...any) {
	c.breaks = append(c.breaks, at+": "+fmt.Sprintf(format, args...))
}

func (c *comparison) operation(at string, old, op operation) {
	if old.OperationID != op.OperationID {
		c.report(at, "is renamed to %s, as generated clients would be", op.OperationID)
	}
	if op.Security != nil && fmt.Sprint(old.Security) != fmt.Sprint(op.Security) {
		c.report(at, "needs other rights: %v", op.Security)
	}
	known := map[string]parameter{}
	for _, was := range old.Parameters {
		known[was.key()] = was
		if i := slices.IndexFunc(op.Parameters, func(p parameter) bool { return p.key() == was.key() }); i < 0 {
			c.report(at+" "+was.key(), "is gone")
		} else {
			c.schema(at+" "+was.key(), sent, was.Schema, op.Parameters[i].Schema)
		}
	}
	for _, p := range op.Parameters {
		if p.Required && !known[p.key()].Required {
			c.report(at+" "+p.key(), "is newly required")
		}
	}
	if op.RequestBody.Required && !old.RequestBody.Required {
		c.report(at+" body", "is newly required")
	}
	c.message(at+" body", sent, old.RequestBody, op.RequestBody)
	for status, was := range old.Responses {
		if response, kept := op.Responses[status]; kept {
			c.message(at+" "+status, received, c.then.response(was), c.now.response(response))
		} else {
			c.report(at+" "+status, "is gone")
		}
	}
}

func (d document) response(m message) message {
	if m.Ref != "" {
		return d.Components.Responses[path.Base(m.Ref)]
	}
	return m
}

func (c *comparison) message(at string, way direction, old, m message) {
	for name, was := range old.Headers {
		if header, kept := m.Headers[name]; kept {
			c.schema(at+" "+name, way, was.Schema, header.Schema)
		} else {
			c.report(at+" "+name, "is gone")
		}
	}
	for media, was := range old.Content {
		if content, kept := m.Content[media]; kept {
			c.schema(at, way, cmp.Or(was.Schema, anything), cmp.Or(content.Schema, anything))
		} else {
			c.report(at+" "+media, "is gone")
		}
	}
}
