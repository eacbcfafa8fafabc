package wire

import (
	"bytes"
	"crypto/aes"
	"crypto/cipher"
	"encoding/hex"
	"fmt"
	"math"
	"net/netip"
	"os"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/throngnet/throng/internal/game"
	"github.com/throngnet/throng/internal/secure"
	"github.com/throngnet/throng/predict"
)

const exampleStamp Stamp = 1_800_000_000_000

var (
	exampleKey   = PairKey{0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15}
	exampleFrame = Frame{Stamp: exampleStamp + 100, Origin: PointOf(predict.Vec3{X: 950})}
)

func exampleSample() Sample {
	s := SampleOf(&predict.State{
		Pos: predict.Vec3{X: 1000.5, Y: -2.25, Z: 1}, Vel: predict.Vec3{X: 5, Y: -1},
		Yaw: math.Pi / 2, Pitch: -math.Pi / 8,
	})
	s.Stamp, s.Teleports, s.Hint = exampleStamp, 3, 9
	return s
}

func examplePacket() LinkPacket {
	p := LinkPacket{Sample: exampleSample(), Pace: 1, Ask: 2, Seq: 5, Ack: 40, AckBits: 0xfd, AckDelay: AckDelayOf(30 * time.Millisecond)}
	p.Sample.Flags = 0x81
	return p
}

func seal(p LinkPacket, records []byte) []byte {
	c := NewCipher(&exampleKey, 1, 2)
	return c.Seal(append(p.Append(make([]byte, 0, 1200)), records...), p.Sample.Stamp, new(Nonce))
}

// vector is one message: its bytes, and a check that they read back as what made them.
type vector struct {
	name  string
	bytes []byte
	reads func(*Reader) bool // given a record's body
}

func same[T comparable](want T, read func(*Reader) T) func(*Reader) bool {
	return func(r *Reader) bool { return read(r) == want }
}

func alike[T Settings | Hello | Action](want T, read func(*Reader) T) func(*Reader) bool {
	return func(r *Reader) bool { return reflect.DeepEqual(read(r), want) }
}

func recordVectors() []vector {
	sample, frame := exampleSample(), exampleFrame
	report := Report{Moves: 1, Sample: sample}
	ping := Ping{Micros: 0x01020304, Sent: 7}
	pong := Pong{Ping: ping, Received: 6, AckDelay: 1500 * time.Microsecond, Time: exampleStamp.Time()}
	action := Action{Stamp: exampleStamp, Data: []byte("hit")}
	closed := Closed{Reason: secure.CodeDenied, Text: "afk"}
	settings := Settings{Resumed: true, Moves: 1, Teleports: 3, FarFeed: 7, SpeedLimit: 12, ReadOnly: []string{"hp"}}
	offer := Offer{Version: 1, Key: exampleKey, Candidates: []byte{0x83, 203, 0, 113, 7, 0x9c, 0x40}}
	add := Add{Slot: 300, ID: 2, Shown: true, Sample: sample, Team: 4, Fields: []byte{0}, Linked: true, Offer: offer}
	view := View{Radius: 250, Size: 0.5, Horizon: 1000, Targets: []game.ID{2}}
	member, self := Member{ID: 2, Team: 4, Spectator: true}, Self{Team: 4, Writes: 2}
	node := netip.MustParseAddrPort("203.0.113.1:7777")

	updates, start := BeginUpdates(nil, 12, &frame)
	updates = End(frame.AppendCompact(frame.AppendUpdate(updates, 300, &sample), 301, &sample), start)
	asks, start := BeginAsks(nil, 12)
	asks = End(AppendAsk(AppendAsk(asks, 300, Direct), 301, Fed(2)), start)
	relay, start := BeginRelay(nil, 2)
	relay = End(action.Append(relay), start)
	roster, start := BeginWhole(nil, TypeRoster, true)
	roster = End(member.Append(roster), start)

	return []vector{
		{"report", report.Append(nil), same(report, (*Reader).Report)},
		{"camera", AppendCamera(nil, frame.Origin), same(frame.Origin, (*Reader).Camera)},
		{"watch", AppendWatch(nil, []Slot{300}), same(300, (*Reader).Slot)},
		{"ping", ping.Append(nil), same(ping, (*Reader).Ping)},
		{"pong", pong.Append(nil), same(pong, (*Reader).Pong)},
		{"demand", AppendDemand(nil, 1), same(1, (*Reader).Tier)},
		{"challenge", Challenge(0x1122334455667788).Append(nil, TypeChallenge), same(0x1122334455667788, (*Reader).Challenge)},
		{"closed", closed.Append(nil), same(closed, (*Reader).Closed)},
		{"action", action.Append(nil), alike(action, func(r *Reader) Action { return r.Action(exampleStamp + 900) })},
		{"around", AppendAround(nil, 30, &action), func(r *Reader) bool {
			radius, a := r.Around(exampleStamp)
			return radius == 30 && reflect.DeepEqual(a, action)
		}},
		{"relay", relay, func(r *Reader) bool {
			id := r.ID()
			t, _ := r.Record()
			return id == 2 && t == TypeAction
		}},
		{"updates", updates, func(r *Reader) bool {
			var whole, compact Sample
			batch, f := r.BatchNumber(), r.Frame()
			return batch == 12 && r.Update(&f, &whole) == 300 && whole == sample && r.Update(&f, &compact) == 301 && compact.Pos == sample.Pos
		}},
		{"frame", frame.Append(nil), same(frame, (*Reader).Frame)},
		{"settings", settings.Append(nil), alike(settings, (*Reader).Settings)},
		{"add", add.Append(nil, &frame), func(r *Reader) bool {
			var got Add
			r.Add(&frame, &got)
			return reflect.DeepEqual(got, add)
		}},
		{"link", AppendLink(nil, 300, &offer), func(r *Reader) bool {
			slot, got := r.Link()
			return slot == 300 && reflect.DeepEqual(got, offer)
		}},
		{"unlink", AppendUnlink(nil, 300), same(300, (*Reader).Slot)},
		{"delete", AppendDelete(nil, 300, LeftRoom), func(r *Reader) bool {
			slot, why := r.Delete()
			return slot == 300 && why == LeftRoom
		}},
		{"self", End(self.Begin(nil)), same(self, (*Reader).Self)},
		{"roster", roster, func(r *Reader) bool { return r.Whole() && r.Member() == member }},
		{"population", AppendPopulation(nil, 60_000), same(60_000, (*Reader).Population)},
		{"teleport", AppendTeleport(nil, &report), same(report, (*Reader).Report)},
		{"gone", AppendGone(nil, 2), same(2, (*Reader).ID)},
		{"nodes", AppendAddrs(nil, TypeNodes, node), func(r *Reader) bool { return reflect.DeepEqual(r.Addrs(), []netip.AddrPort{node}) }},
		{"view", view.Append(nil), func(r *Reader) bool {
			var got View
			r.View(&got)
			return reflect.DeepEqual(got, view)
		}},
		{"asks", asks, func(r *Reader) bool {
			batch := r.BatchNumber()
			s1, w1 := r.Ask()
			s2, w2 := r.Ask()
			return batch == 12 && s1 == 300 && w1 == Direct && s2 == 301 && w2.Tier() == 2
		}},
		{"conversation", StreamID(0x0102030405060708).Append(nil), same(0x0102030405060708, (*Reader).StreamID)},
		{"doubt", AppendAbuseReport(nil, 2), same(2, (*Reader).ID)},
		{"doubted", AbuseCount{2, 300}.Append(nil), same(AbuseCount{2, 300}, (*Reader).AbuseCount)},
	}
}

// The vectors are the released protocol. Add to them, and never change one.
func TestGoldenVectors(t *testing.T) {
	long := examplePacket()
	long.Long, long.From, long.Refer, long.Muted = true, 1, true, true
	base := examplePacket()
	hello := Hello{Incarnation: 0x0102030405060708, Serial: 1, Run: 0x0a0b0c0d, Again: true, LinkVersion: 1, Room: "world", GameVersion: "1.0", Profile: []byte("Ada")}
	if r := NewReader(hello.Append(nil)); !reflect.DeepEqual(r.Hello(), hello) {
		t.Error("a hello does not read back")
	}
	var got strings.Builder
	got.WriteString("# The examples of docs/protocol.md: a name, then its bytes.\n")
	for _, v := range append([]vector{
		{name: "state-clear", bytes: base.Append(nil)},
		{name: "state", bytes: seal(base, nil)},
		{name: "state-long-named-extra", bytes: seal(long, AppendRecord(nil, TypeExtra, []byte{0xaa, 0xbb}))},
		{name: "hello", bytes: hello.Append(nil)},
		{name: "welcome", bytes: Welcome{Token: "abc"}.Append(nil)},
	}, recordVectors()...) {
		fmt.Fprintf(&got, "%s %x\n", v.name, v.bytes)
	}
	want, err := os.ReadFile("../../testdata/wire/core.txt")
	if err != nil {
		t.Error(err)
	}
	if got.String() != strings.ReplaceAll(string(want), "\r\n", "\n") {
		t.Errorf("the wire format has changed. It is now:\n%s", got.String())
	}
}

func TestRecordsReadBack(t *testing.T) {
	for _, v := range append(recordVectors(), cueVectors()...) {
		outer := NewReader(v.bytes)
		_, body := outer.Record()
		r := NewReader(body)
		if !v.reads(&r) || r.Err() != nil || r.More() || outer.More() {
			t.Errorf("%s does not read back: %v", v.name, r.Err())
		}
		for n := range body {
			if cut := NewReader(body[:n]); v.reads(&cut) && cut.Err() == nil {
				t.Errorf("%s is accepted when cut to %d of %d bytes", v.name, n, len(body))
			}
		}
	}
}

// This builds the packet from docs/protocol.md alone, with none of the package's code.
func TestStatePacketIsAsDocumented(t *testing.T) {
	bits := strings.Join([]string{
		"1111010001000000", "1111111011100000", "0000000010000000", // 1000.5, -2.25 and 1 m, times 128, low 16 bits
		"01101", "011100010", "111010011", "000000000", // 226 and -45 times 2^(13/2-12)
		"010000000000", "111100000000", // a quarter turn, and -1/16
		"10000001",             // flags
		"010", "0011", "01001", // ask, teleports, hint
		"000101", "101000", "11111101", "00001111", // seq, ack, ack bits, hold
	}, "")
	body := make([]byte, len(bits)/8)
	for i, c := range bits {
		body[i/8] |= byte(c-'0') << (7 - i%8)
	}
	header := []byte{0x81, 0x50, 0x00}
	nonce, _ := hex.DecodeString("00000001" + "000001a3185c5000")
	block, _ := aes.NewCipher(exampleKey[:])
	aead, _ := cipher.NewGCMWithTagSize(block, 12)
	want := aead.Seal(bytes.Clone(header), nonce, body, header)
	if got := seal(examplePacket(), nil); !bytes.Equal(got, want) || len(got) != 34 {
		t.Errorf("got  %x\nwant %x", got, want)
	}
}
