// Package cputime reads how much processor time this process has used.
package cputime

import "time"

// Used is user and system time together, or zero where the system does not say.
func Used() time.Duration { return used() }
