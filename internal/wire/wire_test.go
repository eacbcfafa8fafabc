package wire

import (
	"bytes"
	"errors"
	"math"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/throngnet/throng/predict"
)

func randomState(r *rand.Rand, reach, speed float64) predict.State {
	vec := func(size float64) predict.Vec3 {
		return predict.Vec3{X: 2*r.Float64() - 1, Y: 2*r.Float64() - 1, Z: 2*r.Float64() - 1}.Scale(size)
	}
	return predict.State{Pos: vec(reach), Vel: vec(speed), Yaw: 40*r.Float64() - 20, Pitch: 2*r.Float64() - 1}
}

func angleBetween(a, b float64) float64 { return math.Abs(math.Remainder(a-b, 2*math.Pi)) }

func TestSamplePrecisionHoldsAcrossTheWorld(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 1))
	for range 20_000 {
		want := randomState(r, predict.MaxCoordinate, predict.MaxSpeed*math.Pow(10, -4*r.Float64()))
		s := SampleOf(&want)
		got := s.State()
		if got.Pos.Sub(want.Pos).Len() > 0.007 || got.Vel.Sub(want.Vel).Len() > want.Vel.Len()/200+0.0003 ||
			angleBetween(got.Yaw, want.Yaw) > 0.0008 || angleBetween(got.Pitch, want.Pitch) > 0.0008 {
			t.Fatalf("%+v came back as %+v", want, got)
		}
		near := PointOf(want.Pos.Add(randomState(r, ShortReach, 0).Pos))
		if low := (Point{s.Pos[0] & 0xffff, s.Pos[1] & 0xffff, s.Pos[2] & 0xffff}); low.Unwrap(near) != s.Pos {
			t.Fatalf("%v does not unwrap near %v", s.Pos, near)
		}
	}
	if v := VelocityOf(predict.Vec3{X: 1e-9}); v != 0 {
		t.Errorf("rest is %#x, not zero", v)
	}
}

func TestBriefUpdateKeepsToThePath(t *testing.T) {
	r := rand.New(rand.NewPCG(2, 2))
	for range 20_000 {
		origin := randomState(r, predict.MaxCoordinate-100, 0).Pos
		want := randomState(r, 60, 20)
		want.Pos = want.Pos.Add(origin)
		f := Frame{Stamp: exampleStamp + Stamp(r.IntN(1e6)), Origin: PointOf(origin)}
		s := SampleOf(&want)
		s.Stamp, s.Hint, s.Teleports = f.Stamp-Stamp(r.IntN(1900)), predict.Hint(r.IntN(32)), Teleports(r.IntN(16))
		b := f.AppendCompact(nil, 2047, &s)
		var back Sample
		reader := NewReader(b)
		slot, got := reader.Update(&f, &back), back.State()
		early := s.Stamp.Sub(back.Stamp)
		if len(b) != CompactSize || slot != 2047 || back.Hint != s.Hint || back.Teleports != s.Teleports || early < 0 || early >= 64*time.Millisecond ||
			got.Pos.Add(want.Vel.Scale(early.Seconds())).Sub(want.Pos).Len() > 0.06 || got.Vel.Sub(want.Vel).Len() > want.Vel.Len()/12 ||
			angleBetween(got.Yaw, want.Yaw) > 0.051 || angleBetween(got.Pitch, want.Pitch) > 0.1 {
			t.Fatalf("%+v came back as %+v in %d bytes", s, back, len(b))
		}
	}
}

func TestWhatABriefUpdateCannotHoldGoesWhole(t *testing.T) {
	extra, _ := predict.NewExtra(bytes.Repeat([]byte{7}, predict.MaxExtra))
	for name, change := range map[string]func(*Sample){
		"rest":   func(s *Sample) { s.Vel = 0 },
		"flags":  func(s *Sample) { s.Flags = 1 },
		"old":    func(s *Sample) { s.Stamp -= 3000 },
		"future": func(s *Sample) { s.Stamp += 300 },
		"high":   func(s *Sample) { s.Pos[2] += 65 * UnitsPerMetre },
		"upward": func(s *Sample) { s.Aim = AimOf(0, math.Pi/2) },
		"largest": func(s *Sample) {
			s.Pos, s.Extra, s.Flags, s.Stamp = Point{-maxUnits, maxUnits, maxUnits}, extra, 1, s.Stamp-1<<30
		},
	} {
		want, got := exampleSample(), Sample{}
		change(&want)
		b := exampleFrame.AppendCompact(nil, 1, &want)
		r := NewReader(b)
		if r.Update(&exampleFrame, &got); got != want || len(b) > MaxUpdateSize {
			t.Errorf("%s: %+v came back as %+v in %d bytes", name, want, got, len(b))
		}
	}
}

func open(b []byte, c Cipher, now Stamp) (p LinkPacket, records []byte, err error) {
	stamp, _, err := PeekLink(b, now)
	if err == nil {
		records, err = c.Open(bytes.Clone(b), stamp, new(Nonce), &p)
	}
	return p, records, err
}

func TestLinkPacketOpensOnlyAsItWasSealed(t *testing.T) {
	want := examplePacket()
	want.Long, want.From = true, 1
	b, viewer := seal(want, []byte{200, 0}), NewCipher(&exampleKey, 2, 1)
	if got, records, err := open(b, viewer, exampleStamp+4000); err != nil || got != want || len(records) != 2 || len(b) != want.Size()+2 {
		t.Fatalf("got %+v, %x, %v", got, records, err)
	}
	for n := range b {
		if _, _, err := open(b[:n], viewer, exampleStamp); err == nil {
			t.Errorf("it opens when cut to %d bytes", n)
		}
	}
	for i := range 8 * len(b) {
		b[i/8] ^= 1 << (i % 8)
		if _, _, err := open(b, viewer, exampleStamp); err == nil {
			t.Errorf("it opens with bit %d flipped", i)
		}
		b[i/8] ^= 1 << (i % 8)
	}
	if _, _, err := open(b, NewCipher(&exampleKey, 1, 2), exampleStamp); !errors.Is(err, ErrForged) {
		t.Errorf("reflected to its sender: %v", err)
	}
	if _, _, err := open(b, viewer, exampleStamp+1<<16); !errors.Is(err, ErrForged) {
		t.Errorf("replayed when the stamp's bits come round: %v", err)
	}
}

func TestRecordsOfAnyLength(t *testing.T) {
	for _, n := range []int{0, 127, 128, 16383, 16384} {
		body := make([]byte, n)
		for i := range body {
			body[i] = byte(i)
		}
		b, start := Begin([]byte{9}, 200)
		if got, want := End(append(b, body...), start), AppendRecord([]byte{9}, 200, body); !bytes.Equal(got, want) {
			t.Errorf("Begin and End differ from AppendRecord at %d bytes", n)
		}
	}
}

func TestHoldNeverUnderstatesACoarseWait(t *testing.T) {
	for d := time.Duration(0); d < 20*time.Second; d += 7 * time.Millisecond {
		h := AckDelayOf(d)
		got, exact := h.Duration()
		if exact && (d-got < 0 || d-got >= 2*time.Millisecond) || !exact && h != NoAck && got < d || (h == NoAck) != (d >= 15*time.Second) {
			t.Fatalf("%v became %d, which is %v", d, h, got)
		}
	}
}

func FuzzRecords(f *testing.F) {
	for _, v := range recordVectors() {
		f.Add(v.bytes[2:])
	}
	vectors := recordVectors()
	f.Fuzz(func(t *testing.T, body []byte) {
		for _, v := range vectors {
			r := NewReader(body)
			v.reads(&r)
		}
		hello, welcome := NewReader(body), NewReader(body)
		if h := hello.Hello(); len(h.Room) > MaxRoomName || len(h.Profile) > MaxProfile || len(welcome.Welcome().Token) > MaxToken {
			t.Fatalf("over a limit: %+v", h)
		}
		r := NewReader(body)
		frame := r.Frame()
		for r.More() {
			var s, again Sample
			slot := r.Update(&frame, &s)
			if r.Err() != nil {
				return
			}
			state := s.State()
			if err := state.Validate(); err != nil {
				t.Fatal(err)
			}
			back := NewReader(frame.AppendUpdate(nil, slot, &s))
			if back.Update(&frame, &again) != slot || again != s {
				t.Fatalf("%+v came back as %+v", s, again)
			}
		}
	})
}

// The fuzzer holds the key, as any member of a room does for its own links.
func FuzzLinkPacket(f *testing.F) {
	p := examplePacket()
	f.Add(p.Append(nil))
	p.Long, p.From = true, 1
	f.Add(p.Append(nil))
	sender, viewer := NewCipher(&exampleKey, 1, 2), NewCipher(&exampleKey, 2, 1)
	f.Fuzz(func(t *testing.T, plain []byte) {
		if len(plain) < 3+NamedSize {
			return
		}
		b := append(make([]byte, 0, len(plain)+tagSize), plain...)
		b = sender.Seal(b, exampleStamp.near(uint16(b[1])<<8|uint16(b[2])), new(Nonce))
		got, _, err := open(b, viewer, exampleStamp)
		if errors.Is(err, ErrForged) {
			t.Fatal("an authentic packet was taken for a forgery")
		}
		if state := got.Sample.State(); err == nil && (state.Validate() != nil || got.Ask > 7 || got.Pace > 7) {
			t.Fatalf("out of range: %+v", got)
		}
	})
}
