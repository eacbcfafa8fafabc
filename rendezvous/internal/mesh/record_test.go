package mesh

import (
	"bytes"
	"flag"
	"fmt"
	"net/netip"
	"os"
	"reflect"
	"strings"
	"testing"

	"github.com/throngnet/throng/internal/punch"
	"github.com/throngnet/throng/internal/secure"
	"github.com/throngnet/throng/internal/wire"
	"github.com/throngnet/throng/predict"
	"github.com/throngnet/throng/rendezvous/internal/interest"
)

var update = flag.Bool("update", false, "rewrite the golden vectors")

// examples has one record of each kind.
func examples() []Record {
	addr := netip.MustParseAddrPort("192.0.2.1:7777")
	sample := wire.SampleOf(&predict.State{Pos: predict.Vec3{X: 1, Y: -2, Z: 3}, Vel: predict.Vec3{X: 4}, Yaw: 1})
	sample.Stamp = 1000
	data := []byte("data")
	return []Record{
		&Status{Ready: true, Settled: true, Players: 300, Born: 1, Time: 2, Sent: 3, Echo: 4, Hold: 5, Addrs: []netip.AddrPort{addr}},
		&Ban{ID: 1, At: 2, Banned: true, Reason: "why"},
		&Expel{ID: 1, Run: 2, Code: secure.CodeDenied, Text: "why"},
		&Open{Name: "world", Key: 1, At: 2},
		&Close{Name: "world"},
		&Room{Key: 1},
		&Hello{Versions: secure.Versions{Min: 1, Max: 2}},
		&Player{
			ID: 1, Incarnation: 2, Run: 8, Serial: 3, Joined: 4, Token: 5, LinkVersion: 1, Team: 6, Size: 0.5, Spectator: true, Always: true,
			Candidates: punch.NewCandidateSet(punch.Candidates{Direct: true}, addr), Profile: data, Orphaned: 7,
		},
		&Fields{ID: 1, Changes: []byte("\x02hp\x01Z")},
		&State{ID: 1, Reach: interest.Reach{Link: 2, Hold: 300}, Sample: sample},
		&Leave{ID: 1, Moved: true, Why: wire.LeftRoom},
		&Mark{Step: Follow},
		&Entities{Changes: data},
		&Around{From: 1, Pos: predict.Vec3{X: 1, Y: 2, Z: 3}, Radius: 4, Action: wire.Action{Stamp: 5, Data: data}},
		&Post{From: 1, Channel: 2, Data: data},
		&Describe{ID: 1},
		&Demand{ID: 1, Tier: 2},
		&Target{ID: 1, By: 2},
		&Relay{ID: 1, From: 2, Records: data},
		&Message{ID: 1, Channel: 2, Data: data},
		&Write{ID: 1, Name: "hp", Value: data},
		&Team{ID: 1, Team: 2},
		&Always{ID: 1, On: true},
		&Teleport{ID: 1, To: sample},
		&Kick{ID: 1, Reason: "why"},
		&Cue{From: 1, Pos: predict.Vec3{X: 1, Y: 2, Z: 3}, Radius: 4, Action: wire.Action{Stamp: 5, Data: data}},
		&Settings{GameVersion: "1.2", RequireToken: true, Others: []Setting{{"Grace", "1m0s"}}},
		&Wall{Unix: 1},
	}
}

func emptyLike(r Record) Record { return reflect.New(reflect.TypeOf(r).Elem()).Interface().(Record) }

func bodyOf(r Record) []byte {
	reader := wire.NewReader(Append(nil, r))
	_, body := reader.Record()
	return body
}

func TestRecordsRoundTripGrowAndRefuseCuts(t *testing.T) {
	for _, want := range examples() {
		body, got := bodyOf(want), emptyLike(want)
		if !Read(append(body, "a later release's field"...), got) || !reflect.DeepEqual(got, want) {
			t.Errorf("%T: got %+v, want %+v", want, got, want)
		}
		for n := range body {
			if Read(body[:n], emptyLike(want)) {
				t.Errorf("%T: read %d of %d bytes", want, n, len(body))
			}
		}
	}
}

func TestStatesDoNotAllocate(t *testing.T) {
	buf := make([]byte, 0, 100)
	if n := testing.AllocsPerRun(100, func() { Read(Append(buf, &State{ID: 1})[2:], new(State)) }); n != 0 {
		t.Fatalf("%v allocations", n)
	}
}

type lastSent struct {
	Transport
	message []byte
}

func (l *lastSent) Send(_ NodeID, message []byte) { l.message = message }

func TestGoldenVectors(t *testing.T) {
	const path = "../../../testdata/wire/cluster.txt"
	got := []byte("# The examples of docs/protocol/cluster.md: a name, then its bytes.\n")
	sent := new(lastSent)
	m := NewMesh(1, sent)
	m.links = []*link{{node: 2, up: true, epoch: 3, received: 4, next: 5}}
	m.Send(0, 2, Append(nil, &Room{Key: 1}))
	got = fmt.Appendf(got, "envelope %x\n", sent.message)
	for _, r := range examples() {
		got = fmt.Appendf(got, "%s %x\n", strings.ToLower(reflect.TypeOf(r).Elem().Name()), Append(nil, r))
	}
	if *update {
		if err := os.WriteFile(path, got, 0o644); err != nil {
			t.Fatal(err)
		}
	}
	if want, err := os.ReadFile(path); err != nil || !bytes.Equal(got, bytes.ReplaceAll(want, []byte("\r"), nil)) {
		t.Fatalf("the wire has changed (%v):\n%s", err, got)
	}
}

func FuzzRecord(f *testing.F) {
	kinds := examples()
	for i, r := range kinds {
		f.Add(uint8(i), bodyOf(r))
	}
	f.Fuzz(func(t *testing.T, kind uint8, body []byte) {
		first := emptyLike(kinds[int(kind)%len(kinds)])
		if !Read(body, first) {
			return
		}
		if second := emptyLike(first); !Read(bodyOf(first), second) || !reflect.DeepEqual(first, second) {
			t.Fatalf("%+v came back as %+v", first, second)
		}
	})
}
