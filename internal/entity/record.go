package entity

import (
	"encoding/binary"
	"math"

	"github.com/throngnet/throng/internal/binread"
	"github.com/throngnet/throng/internal/game"
	"github.com/throngnet/throng/predict"
)

// parts says what a record holds. The common ones fit the first byte of its
// uvarint.
type parts uint16

const (
	partXY     parts = 3 // one of the three widths below
	partZ      parts = 1 << 2
	partVel    parts = 3 << 3 // one of the three forms below
	partYaw    parts = 1 << 5
	partFields parts = 1 << 6
	partAge    parts = 1 << 7
	partPitch  parts = 1 << 8
	partMisc   parts = 1 << 9
	partAdd    parts = 1 << 10
	partGone   parts = 1 << 11

	partsOfPose = partXY | partZ | partVel | partYaw | partPitch | partMisc
)

// A coordinate is sent as its low bits if the entity has travelled so little since the
// acknowledged state that the viewer can restore the rest from any state that it may hold.
// So neither end keeps a history of baselines.
const (
	widthByte  parts = 1
	widthShort parts = 2
	widthWhole parts = 3

	// The same goes for velocity.
	velLevel parts = 1 << 3 // the low bytes of x and y; z is zero
	velBytes parts = 2 << 3
	velWhole parts = 3 << 3
)

// tracked are the parts whose last change an entity remembers.
var tracked = [...]parts{partXY, partZ, partVel, partYaw, partPitch, partMisc}

func widthFor(travelled uint64) parts {
	switch {
	case travelled <= math.MaxInt8:
		return widthByte
	case travelled <= math.MaxInt16:
		return widthShort
	}
	return widthWhole
}

func velocityForm(changed uint64, vel [3]int32) parts {
	switch {
	case changed > math.MaxInt8:
		return velWhole
	case vel[2] != 0:
		return velBytes
	}
	return velLevel
}

// record is the changes to one entity, as a frame holds them.
type record struct {
	parts  parts
	id     game.ID // with partAdd, as is kind
	kind   Kind
	pose   pose
	fields []byte
}

// fullRecord returns a record that holds all of e but its fields, with the pose p.
func fullRecord(e *Entity, p pose) record {
	return record{parts: partAdd | p.changes(&pose{}), id: e.id, kind: e.kind, pose: p}
}

func (r *record) hasPose() bool { return r.parts&(partsOfPose|partAdd) != 0 }

// axes is how many coordinates the record holds.
func (r *record) axes() int {
	switch {
	case r.parts&partXY == 0:
		return 0
	case r.parts&partZ == 0:
		return 2
	}
	return 3
}

func (r *record) velocityAxes() int { return [...]int{0, 2, 3, 3}[r.parts&partVel/velLevel] }

// append encodes r for a frame whose stamp is millis.
func (r *record) append(b []byte, millis int64) []byte {
	p, c := &r.pose, r.parts
	if r.hasPose() && p.millis != millis {
		c |= partAge
	}
	if len(r.fields) > 0 {
		c |= partFields
	}
	b = binary.AppendUvarint(b, uint64(c))
	if c&partAdd != 0 {
		b = binary.LittleEndian.AppendUint64(b, uint64(r.id))
		b = binary.AppendUvarint(b, uint64(r.kind))
	}
	for _, v := range p.pos[:r.axes()] {
		switch c & partXY {
		case widthByte:
			b = append(b, byte(v))
		case widthShort:
			b = binary.LittleEndian.AppendUint16(b, uint16(v))
		default:
			b = binary.AppendVarint(b, int64(v))
		}
	}
	switch c & partVel {
	case velLevel:
		b = append(b, byte(p.vel[0]), byte(p.vel[1]))
	case velBytes:
		b = append(b, byte(p.vel[0]), byte(p.vel[1]), byte(p.vel[2]))
	case velWhole:
		for _, v := range p.vel {
			b = binary.AppendVarint(b, int64(v))
		}
	}
	if c&partYaw != 0 {
		b = binary.LittleEndian.AppendUint16(b, uint16(p.yaw))
	}
	if c&partPitch != 0 {
		b = binary.LittleEndian.AppendUint16(b, uint16(p.pitch))
	}
	if c&partMisc != 0 {
		extra := p.extra.Bytes()
		b = append(append(b, p.flags, p.teleports, byte(len(extra))), extra...)
	}
	if c&partAge != 0 {
		b = binary.AppendUvarint(b, uint64(millis-p.millis))
	}
	if c&partFields != 0 {
		b = append(binary.AppendUvarint(b, uint64(len(r.fields))), r.fields...)
	}
	return b
}

// read decodes a record. Truncated coordinates stay so until onto restores them.
func (r *record) read(in *binread.Reader, millis int64) {
	*r = record{parts: parts(in.Uvarint(uint64(partGone)))}
	p, c := &r.pose, r.parts
	if c&partAdd != 0 {
		r.id = readID(in)
		r.kind = Kind(in.Uvarint(math.MaxUint16))
	}
	for i := range r.axes() {
		switch c & partXY {
		case widthByte:
			p.pos[i] = int32(in.Uint8())
		case widthShort:
			p.pos[i] = int32(in.LittleUint(2))
		default:
			p.pos[i] = int32(in.Varint(maxPos))
		}
	}
	for i := range r.velocityAxes() {
		if c&partVel == velWhole {
			p.vel[i] = int32(in.Varint(maxVel))
		} else {
			p.vel[i] = int32(in.Uint8())
		}
	}
	if c&partYaw != 0 {
		p.yaw = int16(in.LittleUint(2))
	}
	if c&partPitch != 0 {
		p.pitch = int16(in.LittleUint(2))
	}
	if c&partMisc != 0 {
		p.flags, p.teleports = in.Uint8(), in.Uint8()
		p.extra, _ = predict.NewExtra(in.Bytes(predict.MaxExtra))
	}
	if p.millis = millis; c&partAge != 0 {
		p.millis -= int64(in.Uvarint(uint64(millis)))
	}
	if c&partFields != 0 {
		r.fields = in.Bytes(MaxFieldBytes + 1)
	}
}

// onto applies r to the pose p, and returns the result.
func (r *record) onto(p pose) pose {
	if r.parts&partAdd != 0 {
		p = pose{}
	}
	for i, v := range r.pose.pos[:r.axes()] {
		switch r.parts & partXY {
		case widthByte:
			v = p.pos[i] + int32(int8(v-p.pos[i]))
		case widthShort:
			v = p.pos[i] + int32(int16(v-p.pos[i]))
		}
		p.pos[i] = min(max(v, -maxPos), maxPos)
	}
	for i, v := range r.pose.vel[:r.velocityAxes()] {
		if r.parts&partVel != velWhole {
			v = p.vel[i] + int32(int8(v-p.vel[i]))
		}
		p.vel[i] = min(max(v, -maxVel), maxVel)
	}
	if r.parts&partVel == velLevel {
		p.vel[2] = 0
	}
	if r.parts&partYaw != 0 {
		p.yaw = r.pose.yaw
	}
	if r.parts&partPitch != 0 {
		p.pitch = r.pose.pitch
	}
	if r.parts&partMisc != 0 {
		p.flags, p.teleports, p.extra = r.pose.flags, r.pose.teleports, r.pose.extra
	}
	if r.hasPose() {
		p.millis = r.pose.millis
	}
	return p
}

func readID(in *binread.Reader) game.ID {
	id := game.ID(in.LittleUint(8))
	if !id.IsEntity() {
		in.Fail("an ID is not an entity's")
	}
	return id
}
