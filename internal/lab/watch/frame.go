package watch

import (
	"encoding/binary"
	"encoding/json"
	"math"
	"slices"

	"github.com/throngnet/throng/internal/game"
	"github.com/throngnet/throng/internal/lab/live"
	"github.com/throngnet/throng/tiers"
)

// A frame is little-endian: the length of a header, the header as JSON padded to
// four bytes, and then float32s. Each player has its number, x, y and yaw; after
// them, each one that the chosen player shows has seat, x, y, tier, direct and age.
type header struct {
	Clock    float64     `json:"clock"`
	Time     float64     `json:"time"`
	Duration float64     `json:"duration"` // 0 for endless
	Joining  bool        `json:"joining"`
	Ending   live.Ending `json:"ending"`
	Reported bool        `json:"reported"`
	Side     float64     `json:"side"`
	Seats    int         `json:"seats"`
	Players  int         `json:"players"`

	Second      float64      `json:"second"` // which one the next six are about
	Up          figure       `json:"up"`
	Down        figure       `json:"down"`
	Server      figure       `json:"server"`
	Visible     figure       `json:"visible"`
	DirectShare figure       `json:"directShare"`
	Error       figure       `json:"error"`
	Tiers       []tierHeader `json:"tiers"`

	View *viewHeader `json:"view"`
	Left *int        `json:"left"` // the chosen player's number, if it has gone
}

type viewHeader struct {
	Number        int          `json:"number"`
	Seat          int          `json:"seat"`
	ID            game.ID      `json:"id"`
	Target        int          `json:"target"`
	Packets       figure       `json:"packets"`
	Up            figure       `json:"up"`
	Down          figure       `json:"down"`
	BudgetPackets int          `json:"budgetPackets"`
	BudgetUp      float64      `json:"budgetUp"`
	Error         figure       `json:"error"`
	Tiers         []tierHeader `json:"tiers"`
}

type tierHeader struct {
	Players float64 `json:"players"`
	Want    float64 `json:"want"`
	Got     figure  `json:"got"`
}

// figure is null in JSON where there was nothing to measure.
type figure float64

func (f figure) MarshalJSON() ([]byte, error) {
	if math.IsNaN(float64(f)) {
		return []byte("null"), nil
	}
	return json.Marshal(float64(f))
}

func tierHeaders(rates *[tiers.Count]live.TierRate) (list []tierHeader) {
	for t, r := range rates {
		list = append(list, tierHeader{r.Players, tiers.Tier(t).Hz(), figure(r.GotHz)})
	}
	return list
}

// appendFrame lays f out for a tab that follows the player with a number, or -1.
func appendFrame(b []byte, f *live.Frame, chosen int) []byte {
	s := &f.Second
	h := header{
		Clock: f.Clock.Seconds(), Time: f.Time.Seconds(), Duration: (f.Duration % Endless).Seconds(), Joining: f.Joining,
		Ending: f.Ending, Reported: f.Reported, Side: f.Side, Seats: len(f.Truth), Players: len(f.Numbers),
		Second: s.Time.Seconds(), Up: figure(s.UpKbps), Down: figure(s.DownKbps), Server: figure(s.ServerKbps),
		Visible: figure(s.Visible), DirectShare: figure(s.DirectShare), Error: figure(s.ErrorDeg), Tiers: tierHeaders(&f.Rates),
	}
	seat := slices.Index(f.Numbers, chosen)
	if seat < 0 && chosen >= 0 && chosen < f.Born {
		h.Left = &chosen
	}
	var shown []live.Seen
	for i := range f.Views {
		if v := &f.Views[i]; v.Seat == seat {
			shown = v.Shown
			h.View = &viewHeader{
				Number: chosen, Seat: seat, ID: v.ID, Target: v.Target, Packets: figure(v.UpPPS), Up: figure(v.UpKbps), Down: figure(v.DownKbps),
				BudgetPackets: v.Budget.Packets, BudgetUp: float64(v.Budget.Bytes) * 8 / 1000, Error: figure(v.ErrorDeg), Tiers: tierHeaders(&v.Rates),
			}
		}
	}
	text, _ := json.Marshal(&h) // none of its numbers is infinite
	for len(text)%4 != 0 {
		text = append(text, ' ')
	}
	b = append(binary.LittleEndian.AppendUint32(b, uint32(len(text))), text...)
	for i, number := range f.Numbers {
		t := &f.Truth[i]
		b = appendFloats(b, float64(number), t.Pos.X, t.Pos.Y, t.Yaw)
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
