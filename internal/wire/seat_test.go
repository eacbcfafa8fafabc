package wire

import (
	"encoding/hex"
	"math"
	"testing"

	"github.com/throngnet/throng/internal/fields"
	"github.com/throngnet/throng/predict"
)

func TestASeatHasTheseBytesAndNoShorterForm(t *testing.T) {
	seat := Seat{Parent: 2, Looking: true, Offset: SampleOf(&predict.State{Pos: predict.Vec3{X: -2, Y: 1}})}
	seat.Offset.Stamp = 1_800_000_000_000
	value := seat.Append(nil)
	if got, want := hex.EncodeToString(value), "00000000000000020101a3185c5000000000ff038002000000000000000000"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
	for n := range len(value) + 1 {
		var set fields.Set
		if err := set.Put(fields.Seat, value[:n]); err != nil {
			t.Fatal(err)
		}
		if got, ok := SeatOf(&set); ok != (n == len(value)) || ok && got != seat {
			t.Errorf("%d bytes gave %+v", n, got)
		}
	}
}

func TestOnlyAPositiveSpeedLimitReplacesTheRooms(t *testing.T) {
	for limit, want := range map[float64]float64{25: 25, math.Inf(1): 0, -1: 8, math.NaN(): 8} {
		var set fields.Set
		if err := set.Put(fields.SpeedLimit, AppendSpeedLimit(nil, limit)); err != nil || SpeedLimitOf(&set, 8) != want {
			t.Errorf("%v gave %v: %v", limit, SpeedLimitOf(&set, 8), err)
		}
	}
}
