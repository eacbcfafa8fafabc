package watch

import (
	"encoding/binary"
	"encoding/json"
	"math"

	"github.com/throngnet/throng/internal/game"
	"github.com/throngnet/throng/internal/lab/live"
)

// A frame is little-endian: the length of a header, the header as JSON padded to
// four bytes, and then float32s. Each player has x, y and yaw; after them, each
// one that the chosen player shows has seat, x, y, tier, direct and age.
type header struct {
	Clock    float64 `json:"clock"`
	Time     float64 `json:"time"`
	Duration float64 `json:"duration"` // 0 for endless
	Joining  bool    `json:"joining"`
	Side     float64 `json:"side"`
	Seats    int     `json:"seats"`
	Players  int     `json:"players"`

	Second      float64 `json:"second"` // which one the next six are about
	Up          float64 `json:"up"`
	Down        float64 `json:"down"`
	Server      float64 `json:"server"`
	Visible     float64 `json:"visible"`
	DirectShare float64 `json:"directShare"`
	Error       float64 `json:"error"`

	View *viewHeader `json:"view"`
}

type viewHeader struct {
	Seat          int     `json:"seat"`
	ID            game.ID `json:"id"`
	Target        int     `json:"target"`
	Packets       float64 `json:"packets"`
	Up            float64 `json:"up"`
	Down          float64 `json:"down"`
	BudgetPackets int     `json:"budgetPackets"`
	BudgetUp      float64 `json:"budgetUp"`
	Error         float64 `json:"error"`
}

func appendFrame(b []byte, f *live.Frame, seat int) []byte {
	s := &f.Second
	h := header{
		Clock: f.Clock.Seconds(), Time: f.Time.Seconds(), Duration: (f.Duration % Endless).Seconds(), Joining: f.Joining, Side: f.Side, Seats: len(f.Truth), Players: f.Joined,
		Second: s.Time.Seconds(), Up: s.UpKbps, Down: s.DownKbps, Server: s.ServerKbps, Visible: s.Visible, DirectShare: s.DirectShare, Error: s.ErrorDeg,
	}
	var shown []live.Seen
	for i := range f.Views {
		if v := &f.Views[i]; v.Seat == seat {
			shown = v.Shown
			h.View = &viewHeader{
				Seat: seat, ID: v.ID, Target: v.Target, Packets: v.UpPPS, Up: v.UpKbps, Down: v.DownKbps,
				BudgetPackets: v.Budget.Packets, BudgetUp: float64(v.Budget.Bytes) * 8 / 1000, Error: v.ErrorDeg,
			}
		}
	}
	text, _ := json.Marshal(&h) // its numbers are finite
	for len(text)%4 != 0 {
		text = append(text, ' ')
	}
	b = append(binary.LittleEndian.AppendUint32(b, uint32(len(text))), text...)
	for i := range f.Truth[:f.Joined] {
		t := &f.Truth[i]
		b = appendFloats(b, t.Pos.X, t.Pos.Y, t.Yaw)
	}
	for _, o := range shown {
		direct := 0.0
		if o.Direct {
			direct = 1
		}
		b = appendFloats(b, float64(o.Seat), o.Pos.X, o.Pos.Y, float64(o.Tier), direct, o.Age.Seconds())
	}
	return b
}

func appendFloats(b []byte, values ...float64) []byte {
	for _, v := range values {
		b = binary.LittleEndian.AppendUint32(b, math.Float32bits(float32(v)))
	}
	return b
}
