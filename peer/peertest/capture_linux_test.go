package peertest

import (
	"bufio"
	"encoding/binary"
	"errors"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"
)

// The capture is read and summed by code that shares nothing with the meter.
func TestRootACaptureAgreesOnTheBudget(t *testing.T) {
	if os.Getenv("THRONG_TEST_ROOT") == "" || os.Geteuid() != 0 {
		t.Skip("run as root with THRONG_TEST_ROOT=1 to check the budget with tcpdump")
	}
	if os.Getenv("THRONG_TEST_ISOLATED") == "" {
		// In a network namespace of its own, all that is captured is the swarm's.
		child := exec.CommandContext(t.Context(), os.Args[0], "-test.v", "-test.run=^"+t.Name()+"$")
		child.Env = append(os.Environ(), "THRONG_TEST_ISOLATED=1")
		child.SysProcAttr = &syscall.SysProcAttr{Cloneflags: syscall.CLONE_NEWNET}
		out, err := child.CombinedOutput()
		if t.Logf("%s", out); err != nil {
			t.Fatal(err)
		}
		return
	}
	if out, err := exec.Command("ip", "link", "set", "lo", "up").CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, out)
	}
	cfg := DefaultConfig()
	cfg.Warmup, cfg.Duration = 5*time.Second, 5*time.Second
	var r *Report
	bySource := readCapture(t, capture(t, func() { r = run(t, cfg) }))
	if len(bySource) != r.Players {
		t.Fatalf("%d peers in the capture, want %d", len(bySource), r.Players)
	}

	var total, mostPackets, mostBytes int
	for _, sent := range bySource {
		slices.SortStableFunc(sent, func(a, b captured) int { return a.at.Compare(b.at) })
		first, bytes := 0, 0
		for last, p := range sent {
			for bytes += p.size; p.at.Sub(sent[first].at) >= time.Second; first++ {
				bytes -= sent[first].size
			}
			mostPackets, mostBytes = max(mostPackets, last-first+1), max(mostBytes, bytes)
		}
		total += len(sent)
	}
	t.Logf("captured %d datagrams from peers; the worst second has %d of them, and %d bytes", total, mostPackets, mostBytes)
	between(t, "captured packets in the worst second", float64(mostPackets), 0.95*float64(r.Upload.MaxPPS), float64(r.Upload.MaxPPS))
	between(t, "captured kbit in the worst second", float64(mostBytes)*8/1000, 0.95*r.Upload.MaxKbps, r.Upload.MaxKbps)
}

func capture(t *testing.T, during func()) *os.File {
	file, err := os.Create(filepath.Join(t.TempDir(), "swarm.pcap"))
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { file.Close() })
	tcpdump := exec.CommandContext(t.Context(), "tcpdump", "-i", "lo", "-s", "42", "-B", "524288", "--time-stamp-precision=nano", "-w", "-", "udp")
	tcpdump.Stdout = file
	pipe, err := tcpdump.StderrPipe()
	if err == nil {
		err = tcpdump.Start()
	}
	if err != nil {
		t.Fatal(err)
	}
	log := bufio.NewReader(pipe)
	if line, _ := log.ReadString('\n'); !strings.Contains(line, "listening") {
		t.Fatal(line)
	}
	during()
	time.Sleep(2 * time.Second) // the kernel hands over its last block after one
	if err := tcpdump.Process.Signal(os.Interrupt); err != nil {
		t.Fatal(err)
	}
	summary, _ := io.ReadAll(log)
	if err := tcpdump.Wait(); err != nil || !strings.Contains(string(summary), "\n0 packets dropped by kernel") {
		t.Fatalf("the capture is not whole: %v: %s", err, summary)
	}
	return file
}

type captured struct {
	at   time.Time
	size int // the IP header's total length
}

// readCapture returns what each peer's port sent. The first datagram is a
// peer's to the server, which tells the two apart.
func readCapture(t *testing.T, file *os.File) map[uint16][]captured {
	const fileHeader, recordHeader, ethernet, ip, udp = 24, 16, 14, 20, 8
	r := bufio.NewReader(io.NewSectionReader(file, fileHeader, 1<<40))
	bySource, server := map[uint16][]captured{}, uint16(0)
	var record [recordHeader + ethernet + ip + udp]byte
	for {
		if _, err := io.ReadFull(r, record[:]); errors.Is(err, io.EOF) {
			return bySource
		} else if err != nil {
			t.Fatal(err)
		}
		packet := record[recordHeader+ethernet:]
		if server == 0 {
			server = binary.BigEndian.Uint16(packet[ip+2:])
		}
		if source := binary.BigEndian.Uint16(packet[ip:]); source != server {
			at := time.Unix(int64(binary.NativeEndian.Uint32(record[0:])), int64(binary.NativeEndian.Uint32(record[4:])))
			bySource[source] = append(bySource[source], captured{at, int(binary.BigEndian.Uint16(packet[2:]))})
		}
	}
}
