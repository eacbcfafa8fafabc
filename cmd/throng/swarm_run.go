package main

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"runtime/pprof"
	"syscall"
	"time"

	"github.com/throngnet/throng/internal/lab/live"
	"github.com/throngnet/throng/internal/lab/watch"
	"github.com/throngnet/throng/peer/peertest"
)

func (o *swarmOptions) run(ctx context.Context, stdout, stderr io.Writer) error {
	ctx, stop := outliveReaders(ctx)
	defer stop()
	report, record, profile := &output{path: o.report}, &output{path: o.record}, &output{path: o.profile}
	// The paths are tried first, so that a bad one does not cost a whole run.
	for _, out := range []*output{report, record, profile} {
		defer out.discard()
		if err := out.check(); err != nil {
			return err
		}
	}
	if o.record != "" {
		o.cfg.Record = record
	}
	if o.watch {
		page, err := watch.Listen(o.watchListen)
		if err != nil {
			return fmt.Errorf("--watch: %w", err)
		}
		defer page.Close()
		fmt.Fprintln(stderr, "Watch at", page.URL())
		ctx = live.With(ctx, page)
	}

	var cpu cpuProfile
	bar := &swarmProgress{w: stderr, warmup: o.cfg.Warmup, endless: o.endless}
	o.cfg.Warn = func(message string) { fmt.Fprintln(stderr, "warning:", message) }
	o.cfg.Progress = func(done, total time.Duration) {
		if bar.show(done, total); o.profile != "" && done >= o.cfg.Warmup {
			cpu.start()
		}
	}
	result, err := peertest.Run(ctx, o.cfg)
	bar.close()
	cpu.stop()
	if ctx.Err() != nil && errors.Is(err, ctx.Err()) {
		err = o.interruption(result)
	}
	if result == nil {
		return err
	}

	// The files come first: whoever reads standard output may be slow, or gone.
	errs := []error{err, report.save(result.WriteHTML), profile.save(cpu.writeTo)}
	if recordErr := record.keep(); !errors.Is(err, recordErr) {
		errs = append(errs, recordErr)
	}
	printErr := o.print(stdout, result)
	// A reader that the same Ctrl+C is ending may still take the report, and drop it.
	if errs = append(errs, printErr); printErr != nil || ctx.Err() != nil && isPipe(stdout) {
		_ = o.print(stderr, result) // There is nowhere else to put it.
	}
	if !result.KeptUp && o.cfg.Sim == nil {
		fmt.Fprintln(stderr, "This machine could not hold real time, which worsens the figures. Try fewer --players, or --net sim.")
	}
	return errors.Join(append(errs, checkThresholds(o.thresholds, result))...)
}

// outliveReaders keeps a run's results from dying with whoever was to read them.
// Ctrl+C also ends the rest of a pipeline, and a write to that then fails, where it
// would have killed the process. A terminal that closes interrupts the run.
func outliveReaders(ctx context.Context) (context.Context, context.CancelFunc) {
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)
	if signal.Ignored(syscall.SIGHUP) { // as under nohup
		return context.WithCancel(ctx)
	}
	return signal.NotifyContext(ctx, syscall.SIGHUP)
}

func isPipe(w io.Writer) bool {
	f, ok := w.(*os.File)
	if !ok {
		return false
	}
	info, err := f.Stat()
	return err == nil && info.Mode()&os.ModeNamedPipe != 0
}

// interruption is the error of a run that a signal ended.
func (o *swarmOptions) interruption(result *peertest.Report) error {
	switch {
	case result == nil && len(o.thresholds) > 0:
		return errors.New("interrupted before a second had been measured, so there is no report, and --min and --max are not met")
	case result == nil:
		return errors.New("interrupted before a second had been measured, so there is no report")
	case o.endless:
		return nil
	}
	return errors.New("interrupted")
}

func (o *swarmOptions) print(w io.Writer, result *peertest.Report) error {
	if o.json {
		return printJSON(w, result)
	}
	_, err := fmt.Fprint(w, result)
	return err
}

// cpuProfile is gathered in memory, since package pprof drops the errors of its writer.
type cpuProfile struct {
	data    bytes.Buffer
	started bool
	err     error
}

func (p *cpuProfile) start() {
	if !p.started {
		p.started, p.err = true, pprof.StartCPUProfile(&p.data)
	}
}

func (p *cpuProfile) stop() {
	if p.started && p.err == nil {
		pprof.StopCPUProfile()
	}
}

func (p *cpuProfile) writeTo(w io.Writer) error {
	if p.err != nil {
		return fmt.Errorf("--cpu-profile: %w", p.err)
	}
	_, err := p.data.WriteTo(w)
	return err
}
