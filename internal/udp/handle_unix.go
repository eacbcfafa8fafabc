//go:build !windows

package udp

type handle = int
