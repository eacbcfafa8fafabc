package reach

import (
	"context"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log"
	"os"
	"sync"
	"testing"
	"time"

	"github.com/throngnet/throng/peer"
	"github.com/throngnet/throng/predict"
	"github.com/throngnet/throng/rendezvous"
)

// echoing is a server that also takes WebSockets, and sends each message back.
var echoing = rendezvous.Config{
	Web:   rendezvous.WebConfig{Listen: ":7778"},
	Hooks: rendezvous.Hooks{Message: func(p *rendezvous.Player, ch rendezvous.Channel, data []byte) { _ = p.Send(ch, data) }},
}

// talkerState is a sighting with the state of the talker's own connection.
type talkerState struct {
	sighting
	Age       time.Duration
	Transport peer.Transport
	// Sent counts the messages to each of the server and the other player. Echoed and
	// Heard count those that have come from them, and Faults those out of order or given up on.
	Sent, Echoed, Heard, Faults uint32
}

// talk is walk for a player who sends numbered messages to the server and to the only other player.
func talk(url string) {
	fmt.Println("ready")
	_, _ = fmt.Scanln()
	ctx, stop := context.WithCancel(context.Background())
	go func() {
		_, _ = io.Copy(io.Discard, os.Stdin)
		stop()
	}()
	p, err := peer.Join(ctx, peer.Config{URL: url})
	if err != nil {
		log.Fatal(err)
	}
	defer p.Close()
	var s talkerState
	var other peer.ID
	for began := time.Now(); ctx.Err() == nil; time.Sleep(50 * time.Millisecond) {
		err := p.SetState(predict.State{Pos: predict.Vec3{X: time.Since(began).Seconds()}, Vel: predict.Vec3{X: 1}})
		for _, e := range p.Events(nil) {
			count := &s.Heard
			if e.ID == 0 {
				count = &s.Echoed
			}
			switch {
			case e.Kind == peer.EventEntered:
				other = e.ID
			case e.Kind == peer.EventMessage && binary.BigEndian.Uint32(e.Data) == *count:
				*count++
			case e.Kind == peer.EventMessage || e.Kind == peer.EventUnconfirmed:
				s.Faults++
			}
		}
		if other != 0 {
			number := binary.BigEndian.AppendUint32(nil, s.Sent)
			err = errors.Join(err, p.SendToServer(0, number), p.Send(other, 0, number))
			s.Sent++
		}
		if err != nil && !errors.Is(err, peer.ErrNoSuchPlayer) { // One of the two is the first to leave.
			log.Fatal(err)
		}
		if seen, ok := p.Player(other); ok {
			s.sighting = sighting{At: time.Now(), Updates: seen.Updates, Direct: seen.Path == peer.PathDirect}
			s.Age, s.Transport = seen.Age, p.Stats().Transport
			_ = json.NewEncoder(os.Stdout).Encode(s)
		}
	}
}

// talker is a process that talks, and the last that it has said.
type talker struct {
	*process
	mu   sync.Mutex
	last talkerState
}

func (l *lab) startTalker(host, url string) *talker {
	k := &talker{process: l.start(host, "talker", url)}
	go func() {
		for in, s := json.NewDecoder(k.out), (talkerState{}); in.Decode(&s) == nil; {
			k.mu.Lock()
			k.last = s
			k.mu.Unlock()
		}
	}()
	return k
}

func (k *talker) state() talkerState {
	k.mu.Lock()
	defer k.mu.Unlock()
	return k.last
}

// fresh reports whether it shows a state that was sampled in the last fifth of a second.
func (k *talker) fresh() bool {
	s := k.state()
	return !s.At.IsZero() && time.Since(s.At)+s.Age < 200*time.Millisecond
}

func TestRootAPlayerWhoseUDPComesAndGoes(t *testing.T) {
	l := newLab(t, "a=port-restricted", "b=port-restricted")
	url := l.start("server", "web-server", "198.18.0.1:7777").first
	a, b := l.startTalker("a", url), l.startTalker("b", url)
	l.run("exec", "a-gw", "nft", "add table inet office; add chain inet office through { type filter hook forward priority -10; }")
	const flush = "flush chain inet office through"
	pass := func() { l.run("exec", "a-gw", "nft", flush) }
	drop := func(protocols string) {
		l.run("exec", "a-gw", "nft", flush+"; add rule inet office through meta l4proto "+protocols+" drop")
	}
	// The times are only reported, since they depend on the machine. The same story runs in
	// virtual time in package peer, where they are held to their limits.
	await := func(what string, cond func() bool) {
		t.Helper()
		began := time.Now()
		for ; !cond(); time.Sleep(10 * time.Millisecond) {
			if time.Since(began) > 3*time.Minute {
				t.Fatalf("never %s: %+v and %+v", what, a.state(), b.state())
			}
		}
		t.Logf("%s after %v", what, time.Since(began).Round(10*time.Millisecond))
	}
	byWebSocket := func() bool { return a.state().Transport == peer.TransportWebSocket && a.fresh() && b.fresh() }
	direct := func() bool { return a.state().Transport == peer.TransportUDP && a.state().Direct && b.state().Direct }

	fmt.Fprintln(b.in)
	drop("udp")
	fmt.Fprintln(a.in)
	await("with no UDP, seeing and seen", byWebSocket)
	time.Sleep(time.Second)
	before := [...]talkerState{a.state(), b.state()}
	time.Sleep(3 * time.Second)
	for i, after := range [...]talkerState{a.state(), b.state()} {
		hz := float64(after.Updates-before[i].Updates) / after.At.Sub(before[i].At).Seconds()
		t.Logf("%c sees at %.1f Hz", 'a'+i, hz)
	}

	drop("{ tcp, udp }")
	time.Sleep(5 * time.Second)
	drop("udp")
	await("fresh again from a 5 s stall", a.fresh)

	pass()
	await("direct", direct)
	time.Sleep(11 * time.Second) // UDP that fails sooner than this is tried less often.
	drop("udp")
	await("back from a cut", byWebSocket)
	pass()
	await("direct again", direct)

	sentA, sentB := a.state().Sent, b.state().Sent
	await(fmt.Sprint("all of ", 2*(sentA+sentB), " messages in order"), func() bool {
		a, b := a.state(), b.state()
		return a.Echoed >= sentA && b.Heard >= sentA && b.Echoed >= sentB && a.Heard >= sentB && a.Faults+b.Faults == 0
	})
}
