package main

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/spf13/cobra"
)

// output is a file that replaces the one at its path only when it is complete.
// Until its first write there is nothing on the disk to be left behind. With no
// path it does nothing.
type output struct {
	path    string
	file    *os.File
	inPlace bool  // a device or a pipe cannot be replaced
	err     error // of the first write that failed
}

// check finds out whether the path can be written.
func (o *output) check() error {
	if o.path == "" {
		return nil
	}
	if o.fail(o.open()); !o.inPlace {
		o.discard()
	}
	return o.err
}

func (o *output) open() (err error) {
	old, statErr := os.Stat(o.path)
	if statErr == nil && !old.Mode().IsRegular() {
		o.inPlace = true
		o.file, err = os.OpenFile(o.path, os.O_WRONLY, 0)
		return err
	}
	if target, err := filepath.EvalSymlinks(o.path); err == nil {
		o.path = target
	}
	mode := fs.FileMode(0o666)
	if statErr == nil {
		mode = old.Mode().Perm()
	}
	o.file, err = os.OpenFile(fmt.Sprintf("%s.%d.part", o.path, os.Getpid()), os.O_WRONLY|os.O_CREATE|os.O_EXCL, mode)
	return err
}

// fail notes the first error, under the name that the user knows the file by.
func (o *output) fail(err error) {
	if cause, ok := errors.AsType[*fs.PathError](err); ok {
		err = cause.Err
	}
	if err != nil && o.err == nil {
		o.err = fmt.Errorf("cannot write %s: %w", o.path, err)
	}
}

func (o *output) Write(b []byte) (int, error) {
	if o.file == nil {
		o.fail(o.open())
	}
	if o.err != nil {
		return 0, o.err
	}
	n, err := o.file.Write(b)
	o.fail(err)
	return n, o.err
}

// save writes the whole file, and keeps it.
func (o *output) save(write func(io.Writer) error) error {
	if o.path == "" {
		return nil
	}
	if err := write(o); err != nil {
		return err
	}
	return o.keep()
}

// keep puts the file in its place, unless a write has failed.
func (o *output) keep() error {
	if o.file == nil || o.inPlace {
		return o.err
	}
	o.fail(o.file.Sync())
	if o.fail(o.file.Close()); o.err != nil {
		return o.err
	}
	part := o.file.Name()
	o.file = nil
	if err := os.Rename(part, o.path); err != nil {
		return fmt.Errorf("%w; it is whole, and has been left as %s", err, part)
	}
	return nil
}

func (o *output) discard() {
	if o.file == nil {
		return
	}
	if o.file.Close(); !o.inPlace {
		os.Remove(o.file.Name())
	}
	o.file = nil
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
