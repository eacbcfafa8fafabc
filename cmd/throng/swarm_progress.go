package main

import (
	"fmt"
	"io"
	"os"
	"time"

	"github.com/schollz/progressbar/v3"
	"golang.org/x/term"
)

func isTerminal(w io.Writer) bool {
	f, ok := w.(*os.File)
	return ok && term.IsTerminal(int(f.Fd()))
}

// swarmProgress is a bar on a terminal, and a line for each phase in a log.
type swarmProgress struct {
	w       io.Writer
	warmup  time.Duration
	endless bool
	phase   string
	bar     *progressbar.ProgressBar
}

func (p *swarmProgress) show(done, total time.Duration) {
	phase := "warming up"
	if done >= p.warmup {
		phase = "measuring"
	}
	if p.endless {
		phase = "running until Ctrl+C"
	}
	if p.phase == "" && !p.endless && isTerminal(p.w) {
		p.bar = progressbar.NewOptions64(int64(total),
			progressbar.OptionSetWriter(p.w), progressbar.OptionThrottle(100*time.Millisecond),
			progressbar.OptionSetWidth(40), progressbar.OptionSetPredictTime(true), progressbar.OptionClearOnFinish())
	}
	switch {
	case p.bar == nil && phase != p.phase:
		fmt.Fprintln(p.w, phase)
	case p.bar != nil && phase != p.phase:
		p.bar.Describe(fmt.Sprintf("%-10s", phase))
	case p.bar != nil:
		_ = p.bar.Set64(int64(done))
	}
	p.phase = phase
}

func (p *swarmProgress) close() {
	if p.bar != nil {
		_ = p.bar.Clear()
	}
}
