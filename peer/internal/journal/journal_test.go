package journal

import (
	"bytes"
	"errors"
	"io"
	"log/slog"
	"net/netip"
	"regexp"
	"testing"
	"time"

	"github.com/throngnet/throng/internal/host"
)

func TestChangesAreLoggedOnceAndTroublesSeldom(t *testing.T) {
	var out bytes.Buffer
	var socket host.SocketStats
	var s Status
	j := New(slog.New(slog.NewTextHandler(&out, nil)), func() host.SocketStats { return socket })
	for second := range 40 {
		switch second {
		case 1:
			s = Status{Joined: true, Connected: true, Public: netip.MustParseAddrPort("192.0.2.1:5")}
		case 5:
			s.Connected = false
		case 30:
			s.Connected, s.Congested, socket.Reopened, socket.KernelDrops = true, true, 1, 7
		case 35:
			s.Err = errors.New("kicked")
		}
		if second >= 2 && second <= 12 {
			socket.SendErrors, socket.LastSendError = socket.SendErrors+3, errors.New("forbidden")
		}
		j.Update(time.Duration(second)*time.Second, s)
	}
	j.Close()
	const want = `INFO msg=joined
INFO msg="the server sees a new address" address=192.0.2.1:5
WARN msg="the system refused to send datagrams" error=forbidden count=3
WARN msg="the server is silent"
WARN msg="the system refused to send datagrams" error=forbidden count=30
WARN msg="the system dropped datagrams unread" count=7
WARN msg="the system closed the socket, and it was opened again" count=1
INFO msg="the server is back"
INFO msg="the uplink has changed" congested=true
ERROR msg=stopped error=kicked
`
	if got := regexp.MustCompile(`time=\S+ level=`).ReplaceAllString(out.String(), ""); got != want {
		t.Errorf("got\n%s", got)
	}
}

func TestAStuckLoggerStallsNothing(t *testing.T) {
	unread, stuck := io.Pipe()
	j := New(slog.New(slog.NewTextHandler(stuck, nil)), func() host.SocketStats { return host.SocketStats{} })
	for i := range 3 * backlog {
		j.Update(0, Status{Congested: i%2 == 0})
	}
	if n := j.queue.Dropped(); n < 2*backlog-1 || n > 2*backlog {
		t.Errorf("%d records were dropped", n)
	}
	unread.Close()
	j.Close()
}
