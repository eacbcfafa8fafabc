package main

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/spf13/cobra"
)

// output is a file that replaces the one at its path only when it is complete.
// With no path it does nothing.
type output struct {
	path    string
	file    *os.File
	inPlace bool // a device or a pipe cannot be replaced
}

func (o *output) open() (err error) {
	if o.path == "" {
		return nil
	}
	if info, statErr := os.Stat(o.path); statErr == nil && !info.Mode().IsRegular() {
		o.inPlace = true
		o.file, err = os.OpenFile(o.path, os.O_WRONLY, 0)
	} else {
		if target, err := filepath.EvalSymlinks(o.path); err == nil {
			o.path = target
		}
		o.file, err = os.OpenFile(fmt.Sprintf("%s.%d.part", o.path, os.Getpid()), os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
	}
	if cause, ok := errors.AsType[*fs.PathError](err); ok {
		return fmt.Errorf("cannot write %s: %w", o.path, cause.Err)
	}
	return err
}

func (o *output) keep() error {
	if o.file == nil {
		return nil
	}
	file := o.file
	o.file = nil
	if err := file.Close(); err != nil || o.inPlace {
		return err
	}
	return os.Rename(file.Name(), o.path)
}

func (o *output) discard() {
	if o.file == nil {
		return
	}
	if o.file.Close(); !o.inPlace {
		os.Remove(o.file.Name())
	}
}

// distinctFiles keeps an output from overwriting an input, or another output.
func distinctFiles(cmd *cobra.Command, flags ...string) error {
	for i, a := range flags {
		for _, b := range flags[:i] {
			if x, y := cmd.Flag(a), cmd.Flag(b); x.Changed && y.Changed && sameFile(x.Value.String(), y.Value.String()) {
				return fmt.Errorf("--%s and --%s name the same file", b, a)
			}
		}
	}
	return nil
}

func sameFile(a, b string) bool {
	x, errX := os.Stat(a)
	y, errY := os.Stat(b)
	if errX == nil && errY == nil {
		return os.SameFile(x, y)
	}
	absA, _ := filepath.Abs(a)
	absB, _ := filepath.Abs(b)
	return a != "" && absA == absB
}
