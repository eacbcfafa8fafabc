package main

import (
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"
)

const variablePrefix = "THRONG_"

// variables lists the THRONG_ variables that are not empty, and the flag that each would set.
func variables() (names, flags []string) {
	for _, pair := range slices.Sorted(slices.Values(os.Environ())) {
		name, value, _ := strings.Cut(pair, "=")
		if rest, ok := strings.CutPrefix(name, variablePrefix); ok && value != "" && !strings.HasPrefix(rest, "TEST_") {
			names, flags = append(names, name), append(flags, strings.ReplaceAll(strings.ToLower(rest), "_", "-"))
		}
	}
	return names, flags
}

// applyEnvironment gives flags that were not set their values from THRONG_
// variables: all of them, or only those named.
func applyEnvironment(cmd *cobra.Command, only ...string) error {
	names, flags := variables()
	for i, name := range names {
		flag := cmd.Flags().Lookup(flags[i])
		if flag == nil || flag.Changed || len(only) > 0 && !slices.Contains(only, flag.Name) {
			continue
		}
		if err := cmd.Flags().Set(flag.Name, strings.TrimSpace(os.Getenv(name))); err != nil {
			return usagef("%s: %w", name, err)
		}
	}
	return nil
}

// strayVariables returns the THRONG_ variables that match no flag, and may be misspelt.
func strayVariables(cmd *cobra.Command) (stray []string) {
	names, flags := variables()
	for i, name := range names {
		if cmd.Flags().Lookup(flags[i]) == nil {
			stray = append(stray, name)
		}
	}
	return stray
}
