//go:build js

package main

import (
	"syscall/js"
	"time"
	"unsafe"

	"github.com/throngnet/throng/peer"
	"github.com/throngnet/throng/predict"
)

// row is a player, an entity or a state as it crosses to JavaScript. A whole view is
// copied at once, since each call across costs more than a row does. The constants in
// rows.js give the same layout.
type row struct {
	pos, vel   predict.Vec3
	yaw, pitch float64
	age        float64 // milliseconds

	id, parent  peer.ID
	updates     uint32
	group       uint16 // a team, or an entity's kind
	tier, flags uint8
	extraSize   uint8
	_           [7]byte
	extra       [predict.MaxExtra]byte
}

func rowOf(s *predict.State) row {
	r := row{pos: s.Pos, vel: s.Vel, yaw: s.Yaw, pitch: s.Pitch, flags: s.Flags}
	r.extraSize = uint8(copy(r.extra[:], s.Extra.Bytes()))
	return r
}

func playerRow(p *peer.Player) row {
	r := rowOf(&p.State)
	r.age, r.id, r.parent, r.updates, r.group, r.tier = millis(p.Age), p.ID, p.Parent, p.Updates, uint16(p.Team), uint8(p.Tier)
	return r
}

func entityRow(e *peer.Entity) row {
	r := rowOf(&e.State)
	r.age, r.id, r.updates, r.group = millis(e.Age), e.ID, e.Updates, uint16(e.Kind)
	return r
}

func bytesOf(rows []row) []byte {
	return unsafe.Slice((*byte)(unsafe.Pointer(unsafe.SliceData(rows))), len(rows)*int(unsafe.Sizeof(row{})))
}

// writeRows copies as many as fit into a Uint8Array, and returns how many there are.
func writeRows(array js.Value, rows ...row) int {
	js.CopyBytesToJS(array, bytesOf(rows))
	return len(rows)
}

func readState(array js.Value) predict.State {
	var r [1]row
	js.CopyBytesToGo(bytesOf(r[:]), array)
	extra, _ := predict.NewExtra(r[0].extra[:r[0].extraSize]) // It fits, since the row holds it.
	return predict.State{Pos: r[0].pos, Vel: r[0].vel, Yaw: r[0].yaw, Pitch: r[0].pitch, Flags: r[0].flags, Extra: extra}
}

func millis(d time.Duration) float64 { return float64(d) / float64(time.Millisecond) }

func roomTime(ms js.Value) peer.RoomTime {
	return peer.RoomTime(ms.Float() * float64(time.Millisecond))
}
