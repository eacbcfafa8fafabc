//go:build linux

// Compare measures one player of a full room through Throng and through other
// UDP libraries: a hub trades the same states at the same rates with 510
// endpoints. docs/performance.md has the method and the results.
//
// It is a module of its own, so that games do not inherit what it links. It
// needs Linux with user namespaces, and ENet's headers (Debian's libenet-dev)
// unless it is built with CGO_ENABLED=0.
package main

import (
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"os"
	"slices"
	"strings"
	"time"
)

type options struct {
	links            int
	warmup, duration time.Duration
	libraries        []library
	json             bool
}

func main() {
	var err error
	if role := os.Getenv(roleVariable); role == roleHub || role == roleEndpoints {
		err = serve(role, os.Stdin, os.Stdout)
	} else if opt, flagErr := parseFlags(os.Args[1:]); flagErr != nil {
		fail(2, flagErr)
	} else if role == "" {
		err = isolate()
	} else {
		err = run(opt)
	}
	if err != nil {
		fail(1, err)
	}
}

func fail(status int, err error) {
	if !errors.Is(err, errReported) {
		fmt.Fprintln(os.Stderr, "compare:", err)
	}
	os.Exit(status)
}

func parseFlags(args []string) (options, error) {
	var opt options
	var names []string
	for _, lib := range libraries() {
		names = append(names, lib.name)
	}
	flags := flag.NewFlagSet("compare", flag.ExitOnError)
	flags.IntVar(&opt.links, "links", 510, "number of endpoints")
	flags.DurationVar(&opt.warmup, "warmup", 8*time.Second, "unmeasured time after connecting")
	flags.DurationVar(&opt.duration, "duration", 8*time.Second, "measured time; the rates repeat every 8s")
	only := flags.String("only", strings.Join(names, ","), "libraries to measure")
	flags.BoolVar(&opt.json, "json", false, "print JSON in place of a table")
	_ = flags.Parse(args) // it exits on an error
	switch {
	case flags.NArg() > 0:
		return opt, fmt.Errorf("unexpected argument %q", flags.Arg(0))
	case opt.links < 1 || opt.links > 510:
		return opt, fmt.Errorf("-links is %d, and must be from 1 to 510", opt.links)
	case opt.duration < time.Second || opt.warmup < 0:
		return opt, errors.New("-duration must be 1s or more, and -warmup not negative")
	}
	for name := range strings.SplitSeq(*only, ",") {
		i := slices.Index(names, strings.ToLower(strings.TrimSpace(name)))
		if i < 0 {
			return opt, fmt.Errorf("-only: this build has no %q: choose among %s", name, strings.Join(names, ", "))
		}
		opt.libraries = append(opt.libraries, libraries()[i])
	}
	return opt, nil
}

func run(opt options) error {
	if err := raiseLoopback(); err != nil {
		return err
	}
	var results []result
	for _, lib := range opt.libraries {
		fmt.Fprintf(os.Stderr, "measuring %s\n", lib.title)
		r, err := measure(lib, opt)
		if err != nil {
			return fmt.Errorf("%s: %w", lib.title, err)
		}
		results = append(results, r)
	}
	if opt.json {
		return json.NewEncoder(os.Stdout).Encode(results)
	}
	return printTable(os.Stdout, results)
}
