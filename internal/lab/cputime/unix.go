//go:build unix

// Package cputime reads how much processor time this process has used.
package cputime

import (
	"syscall"
	"time"
)

// Used is user and system time together, or zero where the system does not say.
func Used() time.Duration {
	var u syscall.Rusage
	if syscall.Getrusage(syscall.RUSAGE_SELF, &u) != nil {
		return 0
	}
	return time.Duration(u.Utime.Nano() + u.Stime.Nano())
}
