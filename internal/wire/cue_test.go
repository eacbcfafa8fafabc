package wire

import (
	"bytes"
	"fmt"
	"os"
	"reflect"
	"strings"
	"testing"
)

// cueVectors are the records that the first release did not have.
func cueVectors() []vector {
	action := Action{Stamp: exampleStamp, Data: []byte("hit")}
	cue := Cue{Action: action, Count: 5}
	gathered := func(name string, t Type, entries ...Broadcast) vector {
		b, start := BeginBroadcasts(nil, t, 12, exampleStamp+20)
		for _, e := range entries {
			b = e.Append(b, t, exampleStamp+20)
		}
		return vector{name, End(b, start), func(r *Reader) bool {
			batch, base := r.Broadcasts(exampleStamp + 900)
			for _, want := range entries {
				if !reflect.DeepEqual(r.Broadcast(t, base), want) {
					return false
				}
			}
			return batch == 12
		}}
	}
	long := Action{Stamp: exampleStamp + 300, Data: bytes.Repeat([]byte{7}, 31)}
	return []vector{
		{"cue", cue.Append(nil), func(r *Reader) bool { return reflect.DeepEqual(r.Cue(exampleStamp), cue) }},
		{"unreliable", action.AppendUnreliable(nil), alike(action, func(r *Reader) Action { return r.Unreliable(exampleStamp) })},
		{"cue-around", AppendCueAround(nil, 30, &action), func(r *Reader) bool {
			radius, a := r.Around(exampleStamp)
			return radius == 30 && reflect.DeepEqual(a, action)
		}},
		gathered("actions", TypeActions, Broadcast{Slot: 300, Cue: Cue{Action: action}}, Broadcast{Slot: ByID, From: 2, Cue: Cue{Action: long}}),
		gathered("cues", TypeCues, Broadcast{Slot: 300, Cue: cue}),
	}
}

func TestCueVectors(t *testing.T) {
	var got strings.Builder
	got.WriteString("# The records of docs/protocol/talk.md that are not in core.txt: a name, then its bytes.\n")
	for _, v := range cueVectors() {
		fmt.Fprintf(&got, "%s %x\n", v.name, v.bytes)
	}
	want, err := os.ReadFile("../../testdata/wire/talk.txt")
	if err != nil || got.String() != strings.ReplaceAll(string(want), "\r\n", "\n") {
		t.Errorf("the wire format has changed (%v). It is now:\n%s", err, got.String())
	}
}
