package logqueue

import (
	"io"
	"log/slog"
	"regexp"
	"strings"
	"testing"
	"testing/synctest"
	"time"
)

// reader is a log's reader, which may stall or go away.
type reader struct {
	strings.Builder
	stalled chan struct{}
	gone    bool
}

func (r *reader) Write(line []byte) (int, error) {
	if <-r.stalled; r.gone {
		return 0, io.ErrClosedPipe
	}
	return r.Builder.Write(regexp.MustCompile(`^time=\S+ level=`).ReplaceAll(line, nil))
}

func TestALogThatPanicsLosesOnlyItsLines(t *testing.T) {
	h := New(slog.NewTextHandler((*reader)(nil), nil), 2)
	slog.New(h).Info("line")
	if h.Flush(time.Minute); h.Dropped() != 1 {
		t.Errorf("it dropped %d", h.Dropped())
	}
}

func TestLinesAreDroppedAndCountedAndThenOwnedUpTo(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := &reader{stalled: make(chan struct{})}
		h := New(slog.NewTextHandler(r, nil), 2)
		log := slog.New(New(h, 100)).With("node", 1).WithGroup("g")
		for i := range 10 {
			log.Info("line", "i", i)
			log.Debug("not enabled")
			synctest.Wait()
		}
		began := time.Now()
		h.Flush(time.Second)
		h.Flush(time.Second)
		if waited := time.Since(began); waited != time.Second || h.Dropped() != 7 {
			t.Errorf("it waited %v for a stalled log, and dropped %d", waited, h.Dropped())
		}
		close(r.stalled)
		synctest.Wait()

		for _, r.gone = range []bool{true, false} {
			log.Info("last", "gone", r.gone)
			h.Flush(time.Second)
		}
		const want = `INFO msg=line node=1 g.i=0
INFO msg=line node=1 g.i=1
INFO msg=line node=1 g.i=2
WARN msg="log lines were dropped, because the log was not being read" count=7
INFO msg=last node=1 g.gone=false
WARN msg="log lines were dropped, because the log was not being read" count=1
`
		if r.String() != want || h.Dropped() != 8 {
			t.Errorf("it dropped %d, and wrote:\n%s", h.Dropped(), r)
		}
	})
}
