package udp

import (
	"errors"
	"os"
	"sync"
	"syscall"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/throngnet/throng/internal/host"
)

// waiter sleeps on an epoll set of its own, which Go's poller watches as one
// descriptor. A blocking system call would make the runtime's monitor thread
// spin at every tick, at four times the cost of the tick, and Go's timers wake
// twice for a time between two milliseconds. So every call here is raw.
type waiter struct {
	file *os.File
	conn syscall.RawConn
	poll func(uintptr) bool // w.ready, kept because making a method value allocates

	epoll, socket int
	timer         int // timerfd
	armed         bool

	mu    sync.RWMutex // keeps wake from writing to a closed, reused descriptor
	event int          // eventfd
}

func newWaiter(socket int) (*waiter, error) {
	w := &waiter{socket: socket}
	var errs [3]error
	w.epoll, errs[0] = unix.EpollCreate1(unix.EPOLL_CLOEXEC)
	w.event, errs[1] = unix.Eventfd(0, unix.EFD_CLOEXEC|unix.EFD_NONBLOCK)
	w.timer, errs[2] = unix.TimerfdCreate(unix.CLOCK_MONOTONIC, unix.TFD_CLOEXEC|unix.TFD_NONBLOCK)
	// Edge-triggered counters need not be read.
	err := errors.Join(errors.Join(errs[:]...), unix.SetNonblock(w.epoll, true),
		w.watch(w.event, unix.EPOLLIN|unix.EPOLLET), w.watch(w.timer, unix.EPOLLIN|unix.EPOLLET),
		w.watch(socket, unix.EPOLLONESHOT))
	w.file, w.poll = os.NewFile(uintptr(w.epoll), "epoll"), w.ready
	if err == nil {
		// This fails unless Go's poller has taken the descriptor.
		err = w.file.SetReadDeadline(time.Time{})
	}
	if err == nil {
		w.conn, err = w.file.SyscallConn()
	}
	return w, err
}

func (w *waiter) watch(fd int, events uint32) error {
	if fd < 0 {
		return nil
	}
	return unix.EpollCtl(w.epoll, unix.EPOLL_CTL_ADD, fd, &unix.EpollEvent{Events: events, Fd: int32(fd)})
}

// wait ignores errors: with live descriptors of our own, none of its calls can fail.
func (w *waiter) wait(deadline time.Duration, arrivals bool) {
	if arrivals != w.armed {
		event := unix.EpollEvent{Events: unix.EPOLLONESHOT, Fd: int32(w.socket)}
		if w.armed = arrivals; arrivals {
			event.Events |= unix.EPOLLIN
		}
		_, _, _ = unix.RawSyscall6(unix.SYS_EPOLL_CTL, uintptr(w.epoll), unix.EPOLL_CTL_MOD, uintptr(w.socket), uintptr(unsafe.Pointer(&event)), 0, 0)
	}
	var spec unix.ItimerSpec // zero stops the timer
	if deadline != host.Never {
		spec.Value = unix.NsecToTimespec(int64(max(deadline-Now(), 1)))
	}
	_, _, _ = unix.RawSyscall6(unix.SYS_TIMERFD_SETTIME, uintptr(w.timer), 0, uintptr(unsafe.Pointer(&spec)), 0, 0, 0)
	_ = w.conn.Read(w.poll)
}

func (w *waiter) ready(uintptr) bool {
	var events [4]unix.EpollEvent
	n, _, errno := unix.RawSyscall6(unix.SYS_EPOLL_PWAIT, uintptr(w.epoll), uintptr(unsafe.Pointer(&events)), uintptr(len(events)), 0, 0, 0)
	if errno != 0 {
		return true
	}
	for _, e := range events[:n] {
		if int(e.Fd) == w.socket {
			w.armed = false
		}
	}
	return n > 0
}

func (w *waiter) wake() {
	if w == nil {
		return
	}
	w.mu.RLock()
	defer w.mu.RUnlock()
	if one := uint64(1); w.event >= 0 {
		_, _, _ = unix.RawSyscall(unix.SYS_WRITE, uintptr(w.event), uintptr(unsafe.Pointer(&one)), 8)
	}
}

func (w *waiter) close() {
	if w == nil {
		return
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	w.file.Close()
	for _, fd := range []int{w.event, w.timer} {
		if fd >= 0 {
			unix.Close(fd)
		}
	}
	w.event = -1
}
