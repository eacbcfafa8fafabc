package reach

import (
	"math/rand/v2"
	"net"
	"net/netip"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/throngnet/throng/internal/host"
	"github.com/throngnet/throng/internal/lab/testswitch"
	"github.com/throngnet/throng/internal/punch"
	"github.com/throngnet/throng/rendezvous"
)

func needCoturn(t *testing.T, program string) {
	if _, err := exec.LookPath(program); err != nil {
		t.Skipf("needs coturn's %s", program)
	}
}

func TestLongCoturnAsksOurServer(t *testing.T) {
	testswitch.Long(t)
	needCoturn(t, "turnutils_stunclient")
	s, err := rendezvous.Listen(t.Context(), rendezvous.Config{Listen: "127.0.0.1:0"})
	if err != nil {
		t.Fatal(err)
	}
	defer s.Close()
	// The client waits for ever.
	out, err := exec.Command("timeout", "10", "turnutils_stunclient", "-L", "127.0.0.9", "-p", strconv.Itoa(int(s.Addr().Port())), "127.0.0.1").CombinedOutput()
	if err != nil || !strings.Contains(string(out), "reflexive addr: 127.0.0.9:") {
		t.Errorf("%v\n%s", err, out)
	}
}

func TestLongOurClientAsksCoturn(t *testing.T) {
	testswitch.Long(t)
	needCoturn(t, "turnserver")
	listen := func() (*net.UDPConn, netip.AddrPort) {
		conn, err := net.ListenUDP("udp4", &net.UDPAddr{IP: net.IPv4(127, 0, 0, 1)})
		if err != nil {
			t.Fatal(err)
		}
		return conn, netip.MustParseAddrPort(conn.LocalAddr().String())
	}
	conn, local := listen()
	defer conn.Close()
	free, coturn := listen()
	free.Close()
	dir := t.TempDir()
	cmd := exec.Command("turnserver", "-n", "--stun-only", "--no-cli", "--no-tcp", "--no-tls", "--no-dtls", "--log-file=stdout",
		"-L", "127.0.0.1", "-p", strconv.Itoa(int(coturn.Port())), "--pidfile", filepath.Join(dir, "pid"), "--db", filepath.Join(dir, "db"))
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	defer func() { _, _ = cmd.Process.Kill(), cmd.Wait() }()

	d, buf := punch.NewDiscovery(rand.New(rand.NewPCG(1, 2)), false), make([]byte, host.MaxDatagram)
	for range 100 { // until it has started
		d.Start(0, coturn, []netip.AddrPort{coturn}, []netip.AddrPort{local})
		for q, ok := d.Poll(0, buf); ok; q, ok = d.Poll(0, buf) {
			_, _ = conn.WriteToUDPAddrPort(q.Data, q.Addr)
		}
		_ = conn.SetReadDeadline(time.Now().Add(200 * ms))
		for n, from, err := conn.ReadFromUDPAddrPort(buf); err == nil; n, from, err = conn.ReadFromUDPAddrPort(buf) {
			d.Handle(0, from, buf[:n])
		}
		if f := d.Findings(); f.Observed == local && f.Public4 == local {
			return
		}
	}
	t.Errorf("the socket is at %v, and found %+v", local, d.Findings())
}
