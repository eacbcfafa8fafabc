//go:build linux

package main

import (
	"encoding/binary"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"sync"
	"sync/atomic"
	"syscall"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"
)

var errReported = errors.New("already reported")

// isolate runs the program again in a network namespace of its own. There the
// ports are free, nothing can leave the machine, and capturing needs no root.
func isolate() error {
	cmd := self(roleMeter)
	cmd.Stdout = os.Stdout
	cmd.SysProcAttr.Cloneflags = syscall.CLONE_NEWUSER | syscall.CLONE_NEWNET
	cmd.SysProcAttr.UidMappings = []syscall.SysProcIDMap{{HostID: os.Getuid(), Size: 1}}
	if err := cmd.Start(); err != nil {
		return fmt.Errorf("%w: %w", errNoNamespace, err)
	}
	err := cmd.Wait()
	if exit, ok := errors.AsType[*exec.ExitError](err); ok && exit.Exited() {
		return errReported
	}
	return err
}

var errNoNamespace = errors.New("cannot set up a network namespace (allow user namespaces, or run as root)")

// raiseLoopback also gives the device Ethernet's MTU.
func raiseLoopback() error {
	fd, err := unix.Socket(unix.AF_INET, unix.SOCK_DGRAM|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return err
	}
	defer unix.Close(fd)
	req, err := unix.NewIfreq("lo")
	if err != nil {
		return err
	}
	req.SetUint32(1500)
	if err = unix.IoctlIfreq(fd, unix.SIOCSIFMTU, req); err == nil {
		req.SetUint16(unix.IFF_UP)
		err = unix.IoctlIfreq(fd, unix.SIOCSIFFLAGS, req)
	}
	if err != nil {
		return fmt.Errorf("%w: %w", errNoNamespace, err)
	}
	return nil
}

type traffic struct{ packets, bytes uint64 }

// capture counts, in the kernel, the IPv4 packets to and from one UDP port. It
// reads them from a shared ring and never waits on the socket, so a sender pays
// for no wake-up of ours.
type capture struct {
	fd   int
	stop chan struct{}
	done sync.WaitGroup

	mu    sync.Mutex
	ring  []byte
	next  int
	total traffic
}

const (
	ringFrame = 128
	ringBytes = 8 << 20
)

func startCapture(port uint16) (*capture, error) {
	fd, err := unix.Socket(unix.AF_PACKET, unix.SOCK_DGRAM|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return nil, fmt.Errorf("capture: %w", err)
	}
	filter := []unix.SockFilter{
		{Code: unix.BPF_LD | unix.BPF_B | unix.BPF_ABS, K: 9}, // protocol
		{Code: unix.BPF_JMP | unix.BPF_JEQ, K: unix.IPPROTO_UDP, Jf: 5},
		{Code: unix.BPF_LD | unix.BPF_H | unix.BPF_ABS, K: 20}, // source port
		{Code: unix.BPF_JMP | unix.BPF_JEQ, K: uint32(port), Jt: 2},
		{Code: unix.BPF_LD | unix.BPF_H | unix.BPF_ABS, K: 22}, // destination port
		{Code: unix.BPF_JMP | unix.BPF_JEQ, K: uint32(port), Jf: 1},
		{Code: unix.BPF_RET, K: 1},
		{Code: unix.BPF_RET, K: 0},
	}
	page := uint32(os.Getpagesize())
	c := &capture{fd: fd, stop: make(chan struct{})}
	err = errors.Join(
		unix.SetsockoptSockFprog(fd, unix.SOL_SOCKET, unix.SO_ATTACH_FILTER, &unix.SockFprog{Len: uint16(len(filter)), Filter: &filter[0]}),
		unix.SetsockoptInt(fd, unix.SOL_PACKET, unix.PACKET_VERSION, unix.TPACKET_V2),
		unix.SetsockoptTpacketReq(fd, unix.SOL_PACKET, unix.PACKET_RX_RING,
			&unix.TpacketReq{Block_size: page, Block_nr: ringBytes / page, Frame_size: ringFrame, Frame_nr: ringBytes / ringFrame}),
		// Bound to one protocol, the socket sees a packet once, as it arrives.
		unix.Bind(fd, &unix.SockaddrLinklayer{Protocol: binary.NativeEndian.Uint16(binary.BigEndian.AppendUint16(nil, unix.ETH_P_IP))}),
	)
	if err == nil {
		c.ring, err = unix.Mmap(fd, 0, ringBytes, unix.PROT_READ|unix.PROT_WRITE, unix.MAP_SHARED)
	}
	if err != nil {
		_ = unix.Close(fd)
		return nil, fmt.Errorf("capture: %w", err)
	}
	c.done.Go(func() {
		for {
			select {
			case <-c.stop:
				return
			case <-time.After(time.Second):
				c.drain()
			}
		}
	})
	return c, nil
}

func (c *capture) drain() traffic {
	c.mu.Lock()
	defer c.mu.Unlock()
	for {
		h := (*unix.Tpacket2Hdr)(unsafe.Pointer(&c.ring[c.next]))
		if atomic.LoadUint32(&h.Status)&unix.TP_STATUS_USER == 0 {
			return c.total
		}
		c.total.packets++
		c.total.bytes += uint64(h.Len)
		atomic.StoreUint32(&h.Status, unix.TP_STATUS_KERNEL)
		c.next = (c.next + ringFrame) % ringBytes
	}
}

// read returns the totals so far.
func (c *capture) read() (traffic, error) {
	stats, err := unix.GetsockoptTpacketStats(c.fd, unix.SOL_PACKET, unix.PACKET_STATISTICS)
	if err != nil {
		return traffic{}, fmt.Errorf("capture: %w", err)
	}
	if stats.Drops > 0 {
		return traffic{}, fmt.Errorf("the capture missed %d packets", stats.Drops)
	}
	return c.drain(), nil
}

func (c *capture) close() {
	close(c.stop)
	c.done.Wait()
	_ = unix.Munmap(c.ring)
	_ = unix.Close(c.fd)
}
