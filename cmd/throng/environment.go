package main

import (
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"
)

// applyEnvironment gives flags that were not set their values from THRONG_
// variables: all of them, or only those named. It returns the variables that
// match no flag, and may be misspelt.
func applyEnvironment(cmd *cobra.Command, only ...string) (unknown []string, err error) {
	for _, pair := range slices.Sorted(slices.Values(os.Environ())) {
		name, value, _ := strings.Cut(pair, "=")
		rest, ok := strings.CutPrefix(name, "THRONG_")
		if !ok || value == "" || strings.HasPrefix(rest, "TEST_") {
			continue
		}
		flag := cmd.Flags().Lookup(strings.ReplaceAll(strings.ToLower(rest), "_", "-"))
		if flag == nil {
			unknown = append(unknown, name)
		} else if !flag.Changed && (len(only) == 0 || slices.Contains(only, flag.Name)) {
			if err := cmd.Flags().Set(flag.Name, strings.TrimSpace(value)); err != nil {
				return nil, usagef("%s: %w", name, err)
			}
		}
	}
	return unknown, nil
}
