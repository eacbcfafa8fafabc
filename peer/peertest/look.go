package peertest

import (
	"fmt"
	"math"
	"math/bits"
	"slices"
	"time"

	"github.com/throngnet/throng/peer"
	"github.com/throngnet/throng/predict"
)

const (
	cosHalfView = 0.5 // 60° either side of the yaw
	nearestEye  = 2   // metres; nearer players count as this far
)

// look is the part of a game's frame that draws, for the frames first to end-1.
// Most peers draw in one frame of each second, and catch up now if that frame was
// skipped. The few that measure smoothness draw in every frame.
func (s *swarm) look(first, end int64) error {
	if s.battle != nil {
		s.battle.Frame(s.net.now())
	}
	s.updateMotions(s.net.now())
	for i := range s.seats[:s.joined] {
		st := &s.seats[i]
		own := (int64(i)-first%frameRate+frameRate)%frameRate < end-first
		if !own && st.drawn == nil {
			continue
		}
		p := st.player
		now := s.players(p)
		s.measureErrors(st, now)
		if !own {
			continue
		}
		if err := p.peer.Err(); err != nil {
			return fmt.Errorf("player %d: %w", i, err)
		}
		if s.cfg.Frame == nil && s.battle == nil {
			s.events = p.peer.Events(s.events[:0])
		}
		s.measurePool(st)
	}
	return nil
}

// players puts what p draws in s.shown, and returns the instant that it is for.
func (s *swarm) players(p *player) time.Duration {
	for retries := 2; ; retries-- {
		before := s.net.now()
		s.shown = p.peer.Players(s.shown[:0])
		// In real time this goroutine may have been descheduled, and then it is not known
		// which instant was drawn.
		if took := s.net.now() - before; took < time.Millisecond || retries == 0 {
			p.toStandard(s.shown)
			return before
		}
	}
}

func (p *player) toStandard(shown []peer.Player) {
	if p.space == (predict.Space{}) {
		return
	}
	for i := range shown {
		shown[i].Pos = p.space.ToVec(shown[i].Pos)
	}
}

// eye is a viewer's true place and direction.
type eye struct {
	pos      predict.Vec3
	sin, cos float64
}

func newEye(s *predict.State, carry float64) eye {
	e := eye{pos: s.Pos.Add(s.Vel.Scale(carry))}
	e.sin, e.cos = math.Sincos(s.Yaw)
	return e
}

func (e *eye) sees(pos predict.Vec3) (distance float64, inView bool) {
	to := pos.Sub(e.pos)
	distance = to.Len()
	return distance, to.X*e.cos+to.Y*e.sin >= cosHalfView*distance
}

func degrees(metres, distance float64) float64 {
	return math.Atan(metres/max(distance, nearestEye)) * (180 / math.Pi)
}

func (s *swarm) measureErrors(st *seat, now time.Duration) {
	carry, stats := s.updateTruth(now), s.stats
	eye := newEye(&s.truth[st.index], carry)
	rate := st.beginDrawing(now)
	for i := range s.shown {
		shown := &s.shown[i]
		stats.age.Add(max(float64(shown.Age)*1e-9, 0))
		other, ok := s.seatOf.Get(shown.ID)
		if !ok {
			s.sawDeparted(shown.ID, now)
			continue
		}
		truth := &s.truth[other]
		pos := truth.Pos.Add(truth.Vel.Scale(carry))
		offset := shown.Pos.Sub(pos)
		metres := offset.Len()
		stats.tierError[shown.Tier].Add(metres)
		distance, inView := eye.sees(pos)
		if inView {
			angle := degrees(metres, distance)
			stats.errorDeg.Add(angle)
			s.second.errorDeg.Add(angle)
			band := &stats.bands[bandOf(distance)]
			band.metres.Add(metres)
			band.degrees.Add(angle)
		}
		if st.drawn != nil {
			stats.addDrawing(&st.drawn[other], &s.motions[other], offset, rate, distance, inView)
		}
	}
}

// Bands of distance double from 4 m.
const bands = 24

func bandOf(distance float64) int { return min(bits.Len64(uint64(distance/4)), bands-1) }

func bandStart(band int) float64 { return float64(int(1) << band >> 1 * 4) }

func (s *swarm) measurePool(st *seat) {
	direct := 0
	for i := range s.shown {
		isDirect := 0
		if s.shown[i].Path == peer.PathDirect {
			isDirect = 1
		}
		direct += isDirect
		s.stats.tierDirect[s.shown[i].Tier].Add(float64(isDirect))
	}
	s.stats.pool.add(len(s.shown), direct)
	s.second.pool.add(len(s.shown), direct)
	if found, wanted := s.nearestShown(st, poolSize, s.truthAt); wanted > 0 {
		s.stats.recall.Add(float64(found) / float64(wanted))
	}
}

// nearestShown counts how many of a seat's true k nearest are wanted, and how many
// of those are found in s.shown. Players who arrived after arrivedBy are not
// wanted. Among players at the same distance, any will do.
func (s *swarm) nearestShown(st *seat, k int, arrivedBy time.Duration) (found, wanted int) {
	me := s.truth[st.index].Pos
	s.distances, s.ranking = s.distances[:0], s.ranking[:0]
	for i := range s.joined {
		d := math.Inf(1)
		if i != st.index {
			to := s.truth[i].Pos.Sub(me)
			d = to.Dot(to)
			s.ranking = append(s.ranking, d)
		}
		s.distances = append(s.distances, d)
	}
	edge, places := math.MaxFloat64, min(k, len(s.ranking))
	if places < len(s.ranking) {
		edge = kthSmallest(s.ranking, k-1)
	}
	inside, tied := 0, 0
	for i, d := range s.distances {
		if d < edge {
			places--
		}
		switch {
		case d > edge:
		case s.seats[i].arrived > arrivedBy:
			s.distances[i] = math.Inf(1)
		case d < edge:
			inside++
		default:
			tied++
		}
	}
	wanted = inside + min(tied, places)
	onEdge := 0
	for i := range s.shown {
		if other, ok := s.seatOf.Get(s.shown[i].ID); ok && s.distances[other] < edge {
			found++
		} else if ok && s.distances[other] == edge {
			onEdge++
		}
	}
	return found + min(onEdge, wanted-inside), wanted
}

// kthSmallest is quickselect. It reorders v.
func kthSmallest(v []float64, k int) float64 {
	for len(v) > 16 {
		pivot, i, j := v[len(v)/2], 0, len(v)-1
		for i <= j {
			for v[i] < pivot {
				i++
			}
			for v[j] > pivot {
				j--
			}
			if i <= j {
				v[i], v[j] = v[j], v[i]
				i, j = i+1, j-1
			}
		}
		switch {
		case k <= j:
			v = v[:j+1]
		case k >= i:
			v, k = v[i:], k-i
		default:
			return pivot
		}
	}
	slices.Sort(v)
	return v[k]
}
