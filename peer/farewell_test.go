package peer_test

import (
	"slices"
	"testing"
	"time"

	"github.com/throngnet/throng/internal/lab/simtest"
	"github.com/throngnet/throng/peer"
	"github.com/throngnet/throng/predict"
)

func TestLastWordsComeBeforeTheirSpeakerLeaves(t *testing.T) {
	w := simtest.New(t, simtest.Config{})
	reader, leaver := w.Join(peer.Config{}, predict.Vec3{}), w.Join(peer.Config{}, predict.Vec3{})
	w.Meet(reader, leaver)
	w.Run(time.Second)
	reader.Manual = true
	if err := leaver.Send(reader.ID(), 0, []byte("bye")); err != nil {
		t.Fatal(err)
	}
	w.Run(time.Second)
	leaver.Close()
	w.Run(time.Second)
	var kinds []peer.EventKind
	for _, e := range reader.Events(nil) {
		if e.Kind != peer.EventPath {
			kinds = append(kinds, e.Kind)
		}
	}
	if !slices.Equal(kinds, []peer.EventKind{peer.EventMessage, peer.EventLeft}) {
		t.Errorf("got %v", kinds)
	}
}
