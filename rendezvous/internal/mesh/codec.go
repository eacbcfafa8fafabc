package mesh

import (
	"encoding/binary"
	"math"
	"net/netip"

	"github.com/throngnet/throng/internal/keys"
	"github.com/throngnet/throng/internal/punch"
	"github.com/throngnet/throng/internal/wire"
	"github.com/throngnet/throng/predict"
	"github.com/throngnet/throng/tiers"
)

// Append appends a record: its kind, the length of its body, and the body.
func Append(b []byte, r Record) []byte {
	b, start := wire.Begin(b, 0)
	c := coder{b: b}
	kind := c.record(r)
	c.b[start-2] = byte(kind)
	return wire.End(c.b, start)
}

// Read fills r from a record's body, and reports whether that was sound. It
// ignores bytes after the fields that it knows.
func Read(body []byte, r Record) bool {
	c := coder{in: wire.NewReader(body), reading: true}
	c.record(r)
	return !c.in.Failed()
}

// coder writes fields or reads them, so that each layout is given only once.
type coder struct {
	b       []byte // the output
	in      wire.Reader
	reading bool
}

// A type switch, unlike a method, lets records stay on the stack.
func (c *coder) record(r Record) Kind {
	switch r := r.(type) {
	case *Status:
		c.flags(&r.Ready, &r.Draining, &r.Settled)
		number(c, &r.Players, math.MaxInt32)
		fixed(c, &r.Born, &r.Time)
		fixed(c, &r.Sent, &r.Echo, &r.Hold)
		c.addrs(&r.Addrs)
		return KindStatus
	case *Web:
		c.text(&r.URL)
		return KindWeb
	case *Settings:
		c.text(&r.GameVersion)
		c.flags(&r.RequireToken)
		c.settings(&r.Others)
		return KindSettings
	case *Wall:
		fixed(c, &r.Unix)
		return KindWall
	case *Ban:
		fixed(c, &r.ID)
		fixed(c, &r.At)
		c.flags(&r.Banned)
		c.text(&r.Reason)
		return KindBan
	case *Expel:
		fixed(c, &r.ID)
		number(c, &r.Run, math.MaxUint32)
		number(c, &r.Code, math.MaxUint8)
		c.text(&r.Text)
		return KindExpel
	case *Open:
		c.text(&r.Name)
		fixed(c, &r.Key)
		fixed(c, &r.At)
		return KindOpen
	case *Close:
		c.text(&r.Name)
		return KindClose
	case *Room:
		fixed(c, &r.Key)
		return KindRoom
	case *Hello:
		number(c, &r.Versions.Min, math.MaxUint8)
		number(c, &r.Versions.Max, math.MaxUint8)
		return KindHello
	case *Player:
		c.player(r)
		return KindPlayer
	case *Fields:
		fixed(c, &r.ID)
		c.bytes(&r.Changes)
		return KindFields
	case *State:
		fixed(c, &r.ID)
		number(c, &r.Reach.Link, math.MaxUint32)
		number(c, &r.Reach.Hold, math.MaxUint32)
		c.sample(&r.Sample)
		return KindState
	case *Leave:
		fixed(c, &r.ID)
		c.flags(&r.Moved)
		number(c, &r.Why, uint64(wire.TimedOut))
		return KindLeave
	case *Mark:
		number(c, &r.Step, math.MaxUint8)
		return KindMark
	case *Entities:
		c.bytes(&r.Changes)
		return KindEntities
	case *Around:
		fixed(c, &r.From)
		c.metres(&r.Pos.X, &r.Pos.Y, &r.Pos.Z, &r.Radius)
		fixed(c, &r.Action.Stamp)
		c.bytes(&r.Action.Data)
		c.require(len(r.Action.Data) <= wire.MaxAction)
		return KindAround
	case *Cue:
		c.record((*Around)(r))
		return KindCue
	case *Post:
		fixed(c, &r.From)
		number(c, &r.Channel, math.MaxUint8)
		c.bytes(&r.Data)
		return KindPost
	}
	return c.request(r)
}

func (c *coder) request(r Record) Kind {
	switch r := r.(type) {
	case *Describe:
		fixed(c, &r.ID)
		return KindDescribe
	case *Demand:
		fixed(c, &r.ID)
		number(c, &r.Tier, uint64(tiers.Distant))
		return KindDemand
	case *Target:
		fixed(c, &r.ID, &r.By)
		return KindTarget
	case *Relay:
		fixed(c, &r.ID, &r.From)
		c.bytes(&r.Records)
		return KindRelay
	case *Message:
		fixed(c, &r.ID)
		number(c, &r.Channel, math.MaxUint8)
		c.bytes(&r.Data)
		return KindMessage
	case *Write:
		fixed(c, &r.ID)
		c.flags(&r.Delete)
		c.text(&r.Name)
		c.bytes(&r.Value)
		return KindWrite
	case *Team:
		fixed(c, &r.ID)
		number(c, &r.Team, math.MaxUint16)
		return KindTeam
	case *Always:
		fixed(c, &r.ID)
		c.flags(&r.On)
		return KindAlways
	case *Teleport:
		fixed(c, &r.ID)
		c.sample(&r.To)
		return KindTeleport
	case *Kick:
		fixed(c, &r.ID)
		c.text(&r.Reason)
		return KindKick
	}
	panic("cluster: a record without a layout")
}

func (c *coder) player(p *Player) {
	fixed(c, &p.ID)
	fixed(c, &p.Incarnation)
	number(c, &p.Run, math.MaxUint32)
	number(c, &p.Serial, math.MaxUint32)
	fixed(c, &p.Joined)
	fixed(c, &p.Token)
	number(c, &p.LinkVersion, math.MaxUint8)
	number(c, &p.Team, math.MaxUint16)
	c.metres(&p.Size)
	c.flags(&p.Private, &p.Spectator, &p.Absent, &p.Always, &p.Returning)
	if c.reading {
		set, n, err := punch.ParseCandidateSet(c.in.Unread())
		c.require(err == nil && p.Size >= 0)
		p.Candidates = set
		c.in.Take(n)
	} else {
		c.b = p.Candidates.Append(c.b)
	}
	c.bytes(&p.Profile)
	fixed(c, &p.Orphaned)
	switch {
	case c.reading && len(c.in.Unread()) >= len(p.Key):
		copy(p.Key[:], c.in.Take(len(p.Key)))
	case !c.reading && p.Key != keys.Public{}:
		c.b = append(c.b, p.Key[:]...)
	}
}

// require rejects the record that is being read, unless ok.
func (c *coder) require(ok bool) {
	if !ok {
		c.in.Fail("a field is out of range")
	}
}

// fixed codes eight bytes each.
func fixed[T ~int64 | ~uint64](c *coder, values ...*T) {
	for _, v := range values {
		if !c.reading {
			c.b = binary.BigEndian.AppendUint64(c.b, uint64(*v))
		} else {
			*v = T(c.in.Uint(8))
		}
	}
}

// number codes a uvarint.
func number[T ~int | ~uint8 | ~uint16 | ~uint32](c *coder, v *T, most uint64) {
	if !c.reading {
		c.b = binary.AppendUvarint(c.b, uint64(*v))
		return
	}
	*v = T(c.in.Uvarint(most))
}

func (c *coder) flags(flags ...*bool) {
	var bits uint8
	for i, f := range flags {
		if *f {
			bits |= 1 << i
		}
	}
	number(c, &bits, math.MaxInt8)
	for i, f := range flags {
		*f = bits&(1<<i) != 0
	}
}

func (c *coder) metres(values ...*float64) {
	for _, v := range values {
		bits := math.Float64bits(*v)
		fixed(c, &bits)
		*v = math.Float64frombits(bits)
		c.require(math.Abs(*v) <= 1000*predict.MaxCoordinate)
	}
}

func (c *coder) bytes(v *[]byte) {
	n := len(*v)
	if number(c, &n, MaxBatch); c.reading {
		*v = c.in.Take(n)
	} else {
		c.b = append(c.b, *v...)
	}
}

func (c *coder) text(v *string) {
	n := len(*v)
	if number(c, &n, MaxBatch); c.reading {
		*v = string(c.in.Take(n))
	} else {
		c.b = append(c.b, *v...)
	}
}

func (c *coder) sample(s *wire.Sample) {
	frame := wire.Frame{Stamp: s.Stamp}
	if fixed(c, &frame.Stamp); !c.reading {
		c.b = frame.AppendUpdate(c.b, 0, s)
		return
	}
	c.in.Update(&frame, s)
}

func (c *coder) addrs(v *[]netip.AddrPort) {
	n := len(*v)
	if number(c, &n, wire.MaxNodes); c.reading {
		*v = make([]netip.AddrPort, n)
	}
	for i, addr := range *v {
		ip, port := addr.Addr().AsSlice(), addr.Port()
		c.bytes(&ip)
		number(c, &port, math.MaxUint16)
		parsed, ok := netip.AddrFromSlice(ip)
		c.require(ok)
		(*v)[i] = netip.AddrPortFrom(parsed, port)
	}
}

func (c *coder) settings(list *[]Setting) {
	const most = 1024
	n := len(*list)
	if number(c, &n, most); c.reading && n > 0 && !c.in.Failed() {
		*list = make([]Setting, n)
	}
	for i := range *list {
		c.text(&(*list)[i].Name)
		c.text(&(*list)[i].Value)
	}
}
