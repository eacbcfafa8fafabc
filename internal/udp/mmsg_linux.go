package udp

import (
	"encoding/binary"
	"net/netip"
	"strconv"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/throngnet/throng/internal/host"
)

const (
	slotSize = host.MaxDatagram + 16 // room for one byte more, which reveals an oversized datagram
	// sendBatch keeps each sendmmsg short, because a raw system call blocks Go's scheduler.
	sendBatch = 64
	// maxSendWait is how long one step may wait for room in the send buffer.
	maxSendWait = 2 * time.Millisecond
)

type mmsghdr struct {
	unix.Msghdr
	size uint32
}

// envelope is what one message header points to, apart from the payload.
type envelope struct {
	iov     unix.Iovec
	control [10]uint64 // a time stamp or a TTL, and a local address
	name    [unix.SizeofSockaddrInet6]byte
}

func (e *envelope) controlBytes() []byte {
	return unsafe.Slice((*byte)(unsafe.Pointer(&e.control)), unsafe.Sizeof(e.control))
}

type messages struct {
	headers   []mmsghdr
	envelopes []envelope
}

func newMessages(n int) messages {
	m := messages{make([]mmsghdr, n), make([]envelope, n)}
	for i := range n {
		h, e := &m.headers[i], &m.envelopes[i]
		h.Name, h.Iov, h.Control = &e.name[0], &e.iov, &e.controlBytes()[0]
		h.SetIovlen(1)
		m.rearm(i)
	}
	return m
}

func (m messages) rearm(i int) {
	m.headers[i].Namelen = unix.SizeofSockaddrInet6
	m.headers[i].SetControllen(len(m.envelopes[i].controlBytes()))
}

type sysBuffers struct {
	rx, tx  messages
	payload []byte
	in      []host.Datagram // what GRO messages were split into
}

func mmsg(call uintptr, fd int, headers []mmsghdr) (int, unix.Errno) {
	n, _, errno := unix.RawSyscall6(call, uintptr(fd), uintptr(unsafe.Pointer(&headers[0])), uintptr(len(headers)), unix.MSG_DONTWAIT, 0, 0)
	return int(n), errno
}

func (s *linuxSocket) read(b *buffers) []host.Datagram {
	sys, slotSize, most := &b.sys, slotSize, host.MaxDatagram+1
	if s.shared {
		slotSize, most = maxGSOBytes+64, maxGSOBytes
	}
	if sys.payload == nil {
		sys.rx, sys.payload = newMessages(len(b.in)), make([]byte, len(b.in)*slotSize)
		for i := range b.in {
			sys.rx.envelopes[i].iov.Base = &sys.payload[i*slotSize]
			sys.rx.envelopes[i].iov.SetLen(most)
		}
	}
	n, errno := mmsg(unix.SYS_RECVMMSG, s.fd, sys.rx.headers)
	if errno != 0 {
		return nil
	}
	clock := time.Now()
	now, wall := clock.Sub(epoch), clock.UnixNano()
	in := sys.in[:0]
	for i := range n {
		s.groSize = 0
		h, e := &sys.rx.headers[i], &sys.rx.envelopes[i]
		start := i * slotSize
		end := start + int(h.size)
		d := host.Datagram{Endpoint: host.UDP(s.parseName(&e.name)), Data: sys.payload[start:end:end], At: now}
		if stamp := s.parseControl(e.controlBytes()[:h.Controllen], d.Addr); stamp != 0 {
			// The stamp is on the wall clock, which may have been set since.
			d.At = min(max(now-time.Duration(wall-stamp), s.newest), now)
		}
		if s.shared {
			in = splitSegments(in, d, s.groSize)
		} else {
			b.in[i] = d
		}
		sys.rx.rearm(i)
	}
	if sys.in = in; !s.shared {
		in = b.in[:n]
	}
	s.newest = in[len(in)-1].At
	return in
}

func (s *linuxSocket) parseName(name *[unix.SizeofSockaddrInet6]byte) netip.AddrPort {
	port := binary.BigEndian.Uint16(name[2:])
	if !s.is6 {
		return netip.AddrPortFrom(netip.AddrFrom4([4]byte(name[4:])), port)
	}
	ip := netip.AddrFrom16([16]byte(name[8:])).Unmap()
	if zone := binary.NativeEndian.Uint32(name[24:]); zone != 0 {
		ip = ip.WithZone(strconv.Itoa(int(zone)))
	}
	return netip.AddrPortFrom(ip, port)
}

// parseControl notes the address that from reached, and returns the time of
// arrival in Unix nanoseconds, or zero.
func (s *linuxSocket) parseControl(b []byte, from netip.AddrPort) (stamp int64) {
	for len(b) >= unix.SizeofCmsghdr {
		h := (*unix.Cmsghdr)(unsafe.Pointer(&b[0]))
		if int(h.Len) <= unix.CmsgLen(0) || int(h.Len) > len(b) {
			break
		}
		switch data := b[unix.CmsgLen(0):h.Len]; {
		case h.Level == unix.SOL_SOCKET && h.Type == unix.SCM_TIMESTAMPNS:
			stamp = (*unix.Timespec)(unsafe.Pointer(&data[0])).Nano()
		case h.Level == unix.IPPROTO_UDP && h.Type == unix.UDP_GRO:
			s.groSize = int(binary.NativeEndian.Uint32(data))
		case h.Level == unix.IPPROTO_IPV6 && h.Type == unix.IPV6_PKTINFO:
			s.replies.note(from, netip.AddrFrom16([16]byte(data)))
		case h.Level == unix.IPPROTO_IP && h.Type == unix.IP_PKTINFO:
			s.replies.note(from, netip.AddrFrom4([4]byte(data[4:])))
		}
		b = b[min(unix.CmsgSpace(int(h.Len)-unix.CmsgLen(0)), len(b)):]
	}
	return stamp
}

func (s *linuxSocket) write(b *buffers, out []host.Datagram) (failed int, last error) {
	if s.writers != nil && len(out) >= 2*leastShare {
		return s.writers.write(out)
	}
	return s.send(&b.sys.tx, out)
}

// send may run on several goroutines at once, each with its own tx.
func (s *linuxSocket) send(tx *messages, out []host.Datagram) (failed int, last error) {
	if tx.headers == nil {
		*tx = newMessages(sendBatch)
	}
	giveUp := host.Never
	for len(out) > 0 {
		var segments [sendBatch]uint8 // the datagrams in each message
		count := 0
		for rest := out; count < sendBatch && len(rest) > 0; count++ {
			h, e := &tx.headers[count], &tx.envelopes[count]
			s.address(h, e, &rest[0])
			n, total := s.gsoBatch(rest)
			if n > 1 {
				setSegmentSize(h, e, len(rest[0].Data), total)
			}
			segments[count], rest = uint8(n), rest[n:]
		}
		for i := 0; i < count; {
			n, errno := mmsg(unix.SYS_SENDMMSG, s.fd, tx.headers[i:count])
			if errno == unix.EAGAIN {
				if giveUp = min(giveUp, Now()+maxSendWait); s.awaitRoom(giveUp) {
					continue
				}
			}
			if segments[i] > 1 && s.gsoRefused(out[0].Addr.Addr(), errno) {
				break
			}
			if errno != 0 {
				n, failed, last = 1, failed+int(segments[i]), errno // the error is the first message's alone
			}
			for end := i + n; i < end; i++ {
				out = out[segments[i]:]
			}
		}
	}
	return failed, last
}

func (s *linuxSocket) awaitRoom(until time.Duration) bool {
	left := until - Now()
	if left <= 0 {
		return false
	}
	fds, timeout := [1]unix.PollFd{{Fd: int32(s.fd), Events: unix.POLLOUT}}, unix.NsecToTimespec(int64(left))
	_, _ = unix.Ppoll(fds[:], &timeout, nil) // the next send reports any error
	return true
}

func (s *linuxSocket) address(h *mmsghdr, e *envelope, d *host.Datagram) {
	e.iov.Base = unsafe.SliceData(d.Data)
	e.iov.SetLen(len(d.Data))

	ip := d.Addr.Addr()
	ip16 := ip.As16()
	e.name = [unix.SizeofSockaddrInet6]byte{}
	binary.BigEndian.PutUint16(e.name[2:], d.Addr.Port())
	if !s.is6 && ip.Is4() {
		binary.NativeEndian.PutUint16(e.name[:], unix.AF_INET)
		copy(e.name[4:], ip16[12:])
		h.Namelen = unix.SizeofSockaddrInet4
	} else {
		binary.NativeEndian.PutUint16(e.name[:], unix.AF_INET6)
		copy(e.name[8:], ip16[:])
		binary.NativeEndian.PutUint32(e.name[24:], zoneIndex(ip))
		h.Namelen = unix.SizeofSockaddrInet6
	}

	control := e.controlBytes()[:0]
	var data []byte
	if d.TTL != 0 {
		if ip.Is4() {
			control, data = appendControl(control, unix.IPPROTO_IP, unix.IP_TTL, 4)
		} else {
			control, data = appendControl(control, unix.IPPROTO_IPV6, unix.IPV6_HOPLIMIT, 4)
		}
		binary.NativeEndian.PutUint32(data, uint32(d.TTL))
	}
	if local, ok := s.replies.find(d.Addr); ok {
		local16 := local.As16()
		if s.is6 {
			control, data = appendControl(control, unix.IPPROTO_IPV6, unix.IPV6_PKTINFO, unix.SizeofInet6Pktinfo)
			copy(data, local16[:])
		} else {
			control, data = appendControl(control, unix.IPPROTO_IP, unix.IP_PKTINFO, unix.SizeofInet4Pktinfo)
			copy(data[4:], local16[12:])
		}
	}
	h.SetControllen(len(control))
}

// appendControl adds a control message within b's capacity, and returns its zeroed data.
func appendControl(b []byte, level, kind int32, size int) (all, data []byte) {
	all = b[:len(b)+unix.CmsgSpace(size)]
	added := all[len(b):]
	clear(added)
	h := (*unix.Cmsghdr)(unsafe.Pointer(&added[0]))
	h.Level, h.Type = level, kind
	h.SetLen(unix.CmsgLen(size))
	return all, added[unix.CmsgLen(0):]
}
