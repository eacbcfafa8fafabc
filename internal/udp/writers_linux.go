package udp

import (
	"cmp"
	"runtime"

	"github.com/throngnet/throng/internal/crew"
	"github.com/throngnet/throng/internal/host"
)

// leastShare is the fewest datagrams for which it pays to wake another core.
const leastShare = 32

// writers sends one step's datagrams on several cores. The kernel's part in sending is a
// quarter of a busy server's work, and would otherwise bound what more cores can add.
type writers struct {
	crew   crew.Crew
	shares []share
	job    func(int)
}

type share struct {
	out    []host.Datagram
	tx     messages
	failed int
	err    error
}

func newWriters(s *linuxSocket) *writers {
	w := &writers{shares: make([]share, runtime.GOMAXPROCS(0))}
	w.job = func(i int) {
		share := &w.shares[i]
		share.failed, share.err = s.send(&share.tx, share.out)
	}
	return w
}

func (w *writers) write(out []host.Datagram) (failed int, last error) {
	shares := w.shares[:0]
	for len(out) > 0 {
		// A share is of whole lanes, and the last takes all that is left.
		end := leastShare
		if len(shares) == len(w.shares)-1 || len(out) < 2*leastShare {
			end = len(out)
		}
		for end < len(out) && out[end].Lane <= out[end-1].Lane {
			end++
		}
		shares = shares[:len(shares)+1]
		shares[len(shares)-1].out, out = out[:end], out[end:]
	}
	w.crew.Run(len(shares), w.job)
	for i := range shares {
		failed, last = failed+shares[i].failed, cmp.Or(shares[i].err, last)
	}
	return failed, last
}
