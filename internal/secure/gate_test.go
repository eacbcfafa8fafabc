package secure

import (
	"bytes"
	"errors"
	"net/netip"
	"testing"
	"time"

	"github.com/throngnet/throng/internal/host"
	"github.com/throngnet/throng/internal/keys"
)

func address(i int) netip.AddrPort {
	return netip.AddrPortFrom(netip.AddrFrom4([4]byte{10, byte(i >> 16), byte(i >> 8), byte(i)}), 4000)
}

func TestUnprovenAddressCostsNothingAndGetsNoMoreThanItSent(t *testing.T) {
	r := newRig()
	client, _ := r.connect(home)
	knock, hello := must(NewDialer(r.dialConfig())).Datagram(), r.knocked(home).Datagram()
	for _, whole := range [][]byte{knock, hello, seal(client, "")} {
		for n := range len(whole) + 1 {
			if reply, _ := r.send(address(1), whole[:n]); len(reply) > n {
				t.Fatalf("%d bytes of type %#x drew %d", n, whole[0], len(reply))
			}
		}
		flood := func() {
			r.out.Reset()
			r.gate.Receive(r.now, host.UDP(address(2)), whole, &r.out)
		}
		if n := testing.AllocsPerRun(100, flood); n != 0 {
			t.Errorf("type %#x: %v allocations", whole[0], n)
		}
	}
	if r.gate.Pending() != 1 || r.admits != 1 {
		t.Fatalf("%d pending, %d admitted", r.gate.Pending(), r.admits)
	}
}

func TestRepliesDrawNoReplies(t *testing.T) {
	r := newRig()
	client, _ := r.connect(home)
	for _, request := range [][]byte{must(NewDialer(r.dialConfig())).Datagram(), r.knocked(home).Datagram(), seal(client, "")} {
		reply, _ := r.send(home, request)
		if echo, _ := r.send(home, reply); reply == nil || echo != nil {
			t.Errorf("%x drew %x", reply, echo)
		}
	}
}

func TestRetriedHelloGetsTheSameAnswerAndReplayedOneNoConnection(t *testing.T) {
	r := newRig()
	d := r.knocked(home)
	hello := d.Datagram()
	first, _ := r.send(home, hello)
	second, _ := r.send(home, hello)
	if !bytes.Equal(first, second) || r.admits != 1 {
		t.Fatalf("two answers differ, or Admit ran %d times", r.admits)
	}
	packet := seal(must(d.Receive(second)).Session, "")
	if _, a := r.send(home, packet); a == nil {
		t.Fatal("not accepted")
	}
	for _, wait := range []time.Duration{0, pendingLife, 2 * cookieEpoch} {
		r.now += wait
		r.send(home, hello)
		if _, a := r.send(home, packet); a != nil {
			t.Fatalf("a replay after %v made a connection", r.now)
		}
	}
}

func TestDialSurvivesALapsedCookieAndANewAddress(t *testing.T) {
	r := newRig()
	d := r.knocked(home)
	r.now += 2 * cookieEpoch
	for _, from := range []netip.AddrPort{home, address(1)} {
		if w := must(r.exchange(from, d)); w != nil {
			t.Fatal("a stale cookie was taken")
		}
	}
	if must(r.exchange(address(1), d)) == nil {
		t.Fatal("no welcome")
	}
}

func TestForgeriesDoNotEndADial(t *testing.T) {
	r := newRig()
	d := must(NewDialer(r.dialConfig()))
	other := newRig()
	other.key = must(keys.NewServer(other.rand))
	other.restart()
	wrongKey, _ := other.send(home, must(NewDialer(other.dialConfig())).Datagram())
	if _, err := d.Receive(wrongKey); !errors.Is(err, ErrUnknown) {
		t.Fatalf("a cookie for another dial: %v", err)
	}
	must(r.exchange(home, d))
	answer, _ := r.send(home, d.Datagram())
	lowOrder := bytes.Clone(answer)
	clear(lowOrder[prefixSize : prefixSize+32])
	flipped := bytes.Clone(answer)
	flipped[len(flipped)-1]++
	for _, forged := range [][]byte{lowOrder, flipped, answer[:len(answer)-1]} {
		if _, err := d.Receive(forged); !errors.Is(err, ErrForged) {
			t.Fatalf("%x: %v", forged, err)
		}
	}
	if must(d.Receive(answer)) == nil {
		t.Fatal("no welcome")
	}
}

func TestVersionsCannotBeAlteredOnTheWay(t *testing.T) {
	r := newRig()
	hello := bytes.Clone(r.knocked(home).Datagram())
	hello[prefixSize-1]++
	if reply, _ := r.send(home, hello); reply != nil || r.gate.Stats().Forged != 1 {
		t.Fatalf("answered with %x", reply)
	}
}

func TestRetriesBackOff(t *testing.T) {
	d := must(NewDialer(newRig().dialConfig()))
	sends := 0
	for ; d.Due() < 10*time.Second; sends++ {
		d.Sent(d.Due())
	}
	if sends < 10 || sends > 14 {
		t.Fatalf("%d knocks in 10 s", sends)
	}
}

func TestRestartedServerResetsItsClients(t *testing.T) {
	r := newRig()
	client, _ := r.connect(home)
	r.restart()
	reset, _ := r.send(home, seal(client, "anyone there?"))
	if route, _ := RouteOf(reset); !client.IsReset(reset) || route != client.Route() {
		t.Fatalf("%x is no reset", reset)
	}
	if client.IsReset(append(reset[:5:5], make([]byte, 8)...)) {
		t.Fatal("took a reset that quotes no packet")
	}
}

func TestFloodsCannotLockOutAQuietAddress(t *testing.T) {
	for _, flooders := range []int{1, 100} {
		var th throttle
		th.period, th.salt = time.Second/defaultHandshakeRate, [3]uint64{1, 0x9e3779b97f4a7c15, 3}
		const seconds, perSecond = 10, 50_000
		allowed := 0
		for i := range seconds * perSecond {
			now := time.Duration(i) * time.Second / perSecond
			if th.allowHandshake(now, address(i%flooders).Addr()) {
				allowed++
			}
			if i%perSecond == perSecond-1 && !th.allowHandshake(now, home.Addr()) {
				t.Fatalf("%d flooders: a quiet address was turned away at %v", flooders, now)
			}
		}
		if most := min(flooders*(addressBurst+seconds*addressRate), handshakeBurst+seconds*defaultHandshakeRate); allowed > most {
			t.Errorf("%d flooders got %d handshakes, and the most is %d", flooders, allowed, most)
		}
	}
}

func TestCrowdBehindOneAddressJoinsAtFullSpeed(t *testing.T) {
	r := newRig()
	for range 2 * addressBurst {
		r.now += time.Millisecond
		r.connect(home)
	}
	if s := r.gate.Stats(); s.Accepted != 2*addressBurst || s.Throttled != 0 {
		t.Fatalf("%+v", s)
	}
}

func TestPendingAnswersAreBoundedAndExpire(t *testing.T) {
	r := newRig()
	for i := range 2 * maxPending { // without the cryptography, which would take seconds
		p := &pending[string]{dial: dial{from: host.UDP(address(i))}, expires: pendingLife, id: ConnID(i + 1), accepted: &Accepted[string]{}}
		r.gate.queue, r.gate.byDial[p.dial], r.gate.byID[p.id] = append(r.gate.queue, p), p, p
	}
	r.connect(home)
	if n := max(r.gate.Pending(), len(r.gate.byDial), len(r.gate.byID)); n > maxPending {
		t.Fatalf("%d pending", n)
	}
	r.gate.Expire(pendingLife)
	if n := r.gate.Pending() + len(r.gate.byDial) + len(r.gate.byID); n != 0 {
		t.Fatalf("%d entries left", n)
	}
}

func FuzzGate(f *testing.F) {
	r := newRig()
	f.Add(r.knocked(home).Datagram())
	f.Add(must(NewDialer(r.dialConfig())).Datagram())
	client, _ := r.connect(home)
	f.Add(seal(client, "x"))
	f.Fuzz(func(t *testing.T, datagram []byte) {
		r.now += time.Millisecond
		r.send(home, datagram)
		if reply, a := r.send(address(1), datagram); a != nil || len(reply) > len(datagram) {
			t.Fatalf("a stranger got %x, %v", reply, a)
		}
	})
}

func FuzzDialer(f *testing.F) {
	r := newRig()
	d := must(NewDialer(r.dialConfig()))
	cookie, _ := r.send(home, d.Datagram())
	must(d.Receive(cookie))
	answer, _ := r.send(home, d.Datagram())
	f.Add(cookie, answer)
	f.Fuzz(func(t *testing.T, first, second []byte) {
		d := must(NewDialer(newRig().dialConfig()))
		_, _ = d.Receive(first)
		if w, _ := d.Receive(second); w != nil && !bytes.Equal(second[prefixSize:], answer[prefixSize:]) {
			t.Fatalf("welcomed by %x", second)
		}
		if len(d.Datagram()) > host.MaxDatagram {
			t.Fatal("oversized datagram")
		}
	})
}

func BenchmarkHandshake(b *testing.B) {
	r := newRig()
	for b.Loop() {
		r.now += time.Millisecond
		r.connect(home)
	}
}
