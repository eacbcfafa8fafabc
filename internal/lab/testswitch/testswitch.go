// Package testswitch reads the switch that turns on the long tests.
package testswitch

import (
	"os"
	"testing"
)

// Long skips a test unless THRONG_TEST_LONG is 1.
func Long(tb testing.TB) {
	tb.Helper()
	if os.Getenv("THRONG_TEST_LONG") != "1" {
		tb.Skip("set THRONG_TEST_LONG=1 to run the long tests")
	}
}
