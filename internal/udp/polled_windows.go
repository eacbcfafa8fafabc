package udp

import (
	"errors"
	"syscall"
	"time"
	"unsafe"

	"golang.org/x/sys/windows"

	"github.com/throngnet/throng/internal/host"
)

// polledSocket is a pool's socket on Windows. It is read once in each round, where a
// portable one would keep a thread waiting, and wake it for every datagram.
type polledSocket struct {
	conn    *winsock
	payload []byte
}

func (c *winsock) polled() socket { return &polledSocket{conn: c} }

func (s *polledSocket) read(b *buffers) []host.Datagram {
	const most = host.MaxDatagram + 1
	if s.payload == nil {
		s.payload = make([]byte, len(b.in)*most)
	}
	in := b.in[:0]
	for i := range b.in {
		data := s.payload[i*most:][:most:most]
		n, from, err := s.receive(data)
		if errors.Is(err, windows.WSAEWOULDBLOCK) {
			break
		}
		if errors.Is(err, windows.WSAEMSGSIZE) {
			n, err = most, nil
		}
		if err == nil {
			name, _ := from.Sockaddr() // An address of an unknown family becomes the zero one.
			in = append(in, host.Datagram{Endpoint: host.UDP(addrPort(name)), Data: data[:n:n], At: Now()})
		}
	}
	return in
}

func (s *polledSocket) receive(b []byte) (n uint32, from syscall.RawSockaddrAny, err error) {
	buffer, size, flags := syscall.WSABuf{Len: uint32(len(b)), Buf: &b[0]}, int32(unsafe.Sizeof(from)), uint32(0)
	err = s.conn.control(func(h handle) error { return syscall.WSARecvFrom(h, &buffer, 1, &n, &flags, &from, &size, nil, nil) })
	return n, from, err
}

func (s *polledSocket) write(_ *buffers, out []host.Datagram) (int, error) {
	return sendAll(s.conn, out)
}
func (s *polledSocket) drops() uint64 { return 0 }
func (s *polledSocket) close() error  { return s.conn.Close() }

// A pool never waits on a socket.
func (s *polledSocket) wait(time.Duration, bool) {}
func (s *polledSocket) wake()                    {}
