// Package e2e_test tries the real binary, as a process, the way that its users do.
package e2e_test

import (
	"testing"

	"github.com/hookline/hookline/e2e/harness"
)

func TestMain(m *testing.M) { harness.Main(m) }
