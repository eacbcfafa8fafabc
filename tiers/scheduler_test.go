package tiers

import (
	"math/rand/v2"
	"testing"
	"time"

	"github.com/throngnet/throng/internal/lab/bots"
	"github.com/throngnet/throng/predict"
)

// viewer is the far end of a link, with no delay.
type viewer struct {
	Subject
	ask          Tier
	silent       bool // it never repeats its ask
	muted, refer bool
	got          int
	last, due    time.Duration
}

// sender runs a scheduler as a peer does, and checks the promises that hold
// whatever happens.
type sender struct {
	testing.TB
	*Scheduler
	limiter *Limiter
	now     time.Duration
	move    func(time.Duration) predict.State
	viewers []viewer
	urgent  bool // it takes only the urgent packets
}

// newSender has n viewers in an even crowd, who ask as the ladder has it.
func newSender(t testing.TB, policy Policy, n int) *sender {
	bot := bots.New(1, 0, bots.Arena{})
	s := &sender{
		TB: t, Scheduler: NewScheduler(SchedulerConfig{Policy: policy, Source: predict.NewSource(&predict.Model{}), Rate: 252}),
		limiter: NewLimiter(Budget{256, 16000}), now: time.Minute, move: bot.Free, viewers: make([]viewer, n),
	}
	subjects := crowd(n)
	(&Ranker{Packets: 256}).Rank(View{}, subjects)
	for i := range s.viewers {
		v := &s.viewers[i]
		v.Subject, v.ask, v.Tier = subjects[i], subjects[i].Tier, Distant
		s.Add(s.now, Slot(i))
		s.Ranked(Slot(i), &v.Subject, false)
	}
	return s
}

// run counts afresh what each viewer gets.
func (s *sender) run(span time.Duration) (total int) {
	for i := range s.viewers {
		s.viewers[i].got = 0
	}
	for end := s.now + span; s.now < end; s.now += tick {
		state := s.move(s.now)
		s.source.Observe(s.now, s.now, &state)
		for i := int(s.now / tick % 16); i < len(s.viewers); i += 16 {
			if v := &s.viewers[i]; !v.silent {
				s.Asked(s.now, Slot(i), Ask{v.ask, v.muted || v.refer})
			}
		}
		for s.limiter.Fits(s.now, 62) {
			g, ok := s.next(s.now, s.urgent)
			if !ok {
				break
			}
			s.send(g)
			total++
		}
		s.limiter.Flushed(s.now)
	}
	return total
}

func (s *sender) send(g Grant) {
	v := &s.viewers[g.Slot]
	if v.due != 0 && s.now > v.due && !s.admission.starved {
		s.Errorf("viewer %d got a packet %v after it was promised", g.Slot, s.now-v.due)
	}
	if s.now-v.last < minGap/2 {
		s.Errorf("viewer %d got two packets within %v", g.Slot, s.now-v.last)
	}
	state, hint := s.source.Outgoing(s.now, g.Horizon)
	s.limiter.Allow(s.now, 62)
	s.Sent(s.now, g, &state, hint)
	v.got++
	v.last, v.due, v.refer = s.now, s.now+g.Pace.Period(), g.Refer
}

// rates returns the mean rate in each tier over a run, after time to settle.
func (s *sender) rates() (hz [Count]float64) {
	const span = 32 * time.Second
	s.run(10 * time.Second)
	s.run(span)
	var n Counts
	for i, v := range s.viewers {
		if n[v.ask]++; v.got == 0 || v.got > 16*32+1 {
			s.Errorf("viewer %d got %d packets in %v", i, v.got, span)
		}
		hz[v.ask] += float64(v.got) / span.Seconds()
	}
	for t := range hz {
		hz[t] /= float64(max(n[t], 1))
	}
	return hz
}

func TestLadderGivesEachTierItsRate(t *testing.T) {
	for tier, hz := range newSender(t, Ladder, 510).rates() {
		least := 0.9
		if tier <= 1 {
			least = 0.99
		}
		if share := hz / Tier(tier).Hz(); share < least || share > 1.1 {
			t.Errorf("tier %d gets %.2f of its rate", tier, share)
		}
	}
}

func TestUniformIgnoresAsks(t *testing.T) {
	for tier, hz := range newSender(t, Uniform, 510).rates() {
		if hz < 0.45 || hz > 0.55 {
			t.Errorf("tier %d gets %.2f Hz", tier, hz)
		}
	}
}

func TestFifteenViewersGetSixteenHertz(t *testing.T) {
	for _, policy := range []Policy{Adaptive, Ladder, Uniform} {
		if hz := newSender(t, policy, 15).rates()[0]; hz < 15.5 {
			t.Errorf("%v: %.2f Hz", policy, hz)
		}
	}
}

func TestAdaptiveKeepsFastTiersAndSpendsTheRest(t *testing.T) {
	s := newSender(t, Adaptive, 510)
	hz := s.rates()
	if hz[0] < 15.9 || hz[1] < 7.9 || hz[7] < 0.15 || hz[2] < 2*hz[7] {
		t.Errorf("rates are %.2f", hz)
	}
	if total := s.run(10 * time.Second); total < 2400 {
		t.Errorf("%d packets in 10 s", total)
	}
}

func resting(time.Duration) predict.State { return predict.State{} }

func TestRestCostsLittleMoreThanTheFloor(t *testing.T) {
	s := newSender(t, Adaptive, 510)
	s.move = resting
	s.run(10 * time.Second)
	const fast, floor = 64, 63
	if rate := s.run(32*time.Second) / 32; rate > fast+floor*5/4 {
		t.Errorf("%d packets a second", rate)
	}
}

func TestChangesGoOutEarly(t *testing.T) {
	extra, _ := predict.NewExtra([]byte{1})
	for name, to := range map[string]predict.State{
		"step": {Pos: predict.Vec3{X: 1}}, "turn": {Yaw: 2}, "flag": {Flags: 1}, "extra": {Extra: extra},
	} {
		s := newSender(t, Adaptive, 510)
		s.move = resting
		s.run(10 * time.Second)
		s.move = func(time.Duration) predict.State { return to }
		changed := s.now
		for _, c := range []struct {
			tier  Tier
			after time.Duration
		}{{Near, 300 * time.Millisecond}, {Distant, 4500 * time.Millisecond}} {
			s.run(changed + c.after - s.now)
			for i, v := range s.viewers {
				if v.ask <= c.tier && v.last < changed {
					t.Fatalf("%s: viewer %d has not heard after %v", name, i, c.after)
				}
			}
		}
	}
}

func TestLossIsRepairedOnlyIfItShows(t *testing.T) {
	const far = 400
	s := newSender(t, Adaptive, 510)
	s.move = resting
	s.run(10 * time.Second)
	for _, moved := range []bool{false, true} {
		if moved {
			s.move = func(time.Duration) predict.State { return predict.State{Pos: predict.Vec3{X: 5}} }
		}
		for s.run(tick); s.viewers[far].got == 0; {
			s.run(tick)
		}
		s.Lost(far)
		if s.run(3 * time.Second); (s.viewers[far].got > 0) != moved {
			t.Errorf("moved %v, and sent %d more", moved, s.viewers[far].got)
		}
	}
}

func TestOneGreedyViewerCostsOthersLittle(t *testing.T) {
	for _, policy := range []Policy{Adaptive, Ladder} {
		others := func(ask Tier) (fast, all int) {
			s := newSender(t, policy, 510)
			s.viewers[509].ask = ask
			s.rates()
			for _, v := range s.viewers[:509] {
				if all += v.got; v.ask <= Close {
					fast += v.got
				}
			}
			return fast, all
		}
		fast, all := others(Distant)
		if fastNow, allNow := others(Target); fastNow < fast-2 || allNow < all*93/100 {
			t.Errorf("%v: fast tiers went from %d to %d, and all from %d to %d", policy, fast, fastNow, all, allNow)
		}
	}
}

func TestUnrenewedAskExpires(t *testing.T) {
	s := newSender(t, Ladder, 510)
	v := &s.viewers[509]
	v.silent = true
	s.run(10 * time.Second)
	s.Asked(s.now, 509, Ask{Target, false})
	if s.run(2 * tick); v.got != 1 {
		t.Fatalf("%d packets at once", v.got)
	}
	if s.run(3 * time.Second); v.got < 6 || v.got > 10 {
		t.Errorf("%d more packets, want half a second's", v.got)
	}
}

func TestOwnAskIsSentRenewedAndTakenBack(t *testing.T) {
	s := newSender(t, Adaptive, 510)
	s.move = resting
	v := &s.viewers[509]
	s.run(10 * time.Second)
	ask := func(tier Tier, fed bool, span time.Duration) int {
		v.Tier = tier
		s.Ranked(509, &v.Subject, fed)
		s.run(span)
		return v.got
	}
	if n := ask(Target, false, 2*tick); n != 1 {
		t.Errorf("%d packets on a rise", n)
	}
	for range 10 {
		if n := ask(Target, false, 400*time.Millisecond); n < 1 || n > 2 {
			t.Errorf("%d renewals in 0.4 s", n)
		}
	}
	if n := ask(Distant, false, 2*time.Second); n != 1 {
		t.Errorf("%d packets on a fall", n)
	}
	if n := ask(Target, true, 2*time.Second); n != 0 {
		t.Errorf("%d packets to a player taken from the feed", n)
	}
	v.Weight = 10
	if n := ask(3, false, 8*time.Second); n < 8 || n > 14 {
		t.Errorf("%d renewals in 8 s for a squad mate", n)
	}
}

func TestRaisedSlowAskRaisesTheRate(t *testing.T) {
	s := newSender(t, Adaptive, 510)
	s.viewers[509].ask = 3
	s.rates()
	if mate, other := s.viewers[509].got, s.viewers[508].got; mate < 3*other {
		t.Errorf("%d packets, and %d for its neighbour", mate, other)
	}
}

func TestUrgentPacketsAreTheFastTiersAndTheFloor(t *testing.T) {
	s := newSender(t, Adaptive, 510)
	s.urgent = true
	if hz := s.rates(); hz[Target] < 15.5 || hz[Close] < 3.8 || hz[Close] > 4.5 || hz[4] > 0.2 {
		t.Errorf("the tiers get %.2f Hz", hz)
	}
}

func TestAFedViewerWithdrawsItsFastAsk(t *testing.T) {
	s := newSender(t, Adaptive, 510)
	v := &s.viewers[509]
	v.muted, v.Tier = true, Target
	s.Ranked(509, &v.Subject, false)
	s.run(2 * time.Second)
	s.Ranked(509, &v.Subject, true)
	v.Tier = Distant
	s.Ranked(509, &v.Subject, true)
	if s.run(200 * time.Millisecond); v.got != 1 {
		t.Errorf("%d packets, want one", v.got)
	}
}

func TestMutedLinkGetsTheFloor(t *testing.T) {
	s := newSender(t, Adaptive, 100)
	s.viewers[0].muted = true
	if s.rates(); s.viewers[0].got > 5 {
		t.Errorf("%d packets in 32 s", s.viewers[0].got)
	}
}

func TestCelebrityRefersTheOverflowAndTakesItBack(t *testing.T) {
	s := newSender(t, Adaptive, 510)
	s.run(10 * time.Second)
	for i := range s.viewers {
		s.viewers[i].ask = Target
	}
	s.run(8 * time.Second)
	s.run(8 * time.Second)
	served := 0
	for i := range s.viewers {
		v := &s.viewers[i]
		if !v.refer {
			served++
		}
		if v.refer && v.got > 2 || !v.refer && v.got < 15*8 {
			t.Errorf("viewer %d, referred %v, got %d packets in 8 s", i, v.refer, v.got)
		}
		v.ask = v.DistanceTier
	}
	if served < 6 || s.viewers[0].refer {
		t.Errorf("%d are served; the nearest is referred: %v", served, s.viewers[0].refer)
	}
	s.run(9 * time.Second)
	for i, v := range s.viewers {
		if v.refer {
			t.Fatalf("viewer %d is still referred", i)
		}
	}
}

func TestPopularityCostsOtherViewersLittle(t *testing.T) {
	// Every other viewer gives the sender a weight, which is worth so many tiers.
	others := func(boost Tier) (got int) {
		s := newSender(t, Adaptive, 300)
		for i := 1; i < len(s.viewers); i += 2 {
			s.viewers[i].ask -= min(boost, s.viewers[i].ask)
		}
		s.rates()
		for i, v := range s.viewers {
			if i%2 == 0 && v.ask > Close {
				got += v.got
			} else if i%2 == 1 && boost > 0 && v.ask <= Near && !v.refer && float64(v.got) < 32*v.ask.Hz()/4 {
				t.Errorf("viewer %d asks for tier %d, is not referred, and got %d packets in 32 s", i, v.ask, v.got)
			}
		}
		return got
	}
	usual := others(0)
	for boost, share := range map[Tier]float64{2: 0.5, 3: 0.75, 4: 0.75, 5: 0.75} { // Fast tiers overflow from 3.
		if got := others(boost); float64(got) < share*float64(usual) {
			t.Errorf("with a boost of %d the others got %d packets, against %d", boost, got, usual)
		}
	}
}

func TestTinyBudgetRefersEveryone(t *testing.T) {
	s := newSender(t, Adaptive, 510)
	s.limiter.SetBudget(Budget{40, 16000})
	s.SetRate(40)
	s.run(15 * time.Second)
	s.run(15 * time.Second)
	for i, v := range s.viewers {
		if !v.refer || v.got == 0 {
			t.Fatalf("viewer %d: referred %v, with %d packets in 15 s", i, v.refer, v.got)
		}
	}
}

// Whatever the calls, no removed link is granted, none is forgotten and nothing
// grows.
func TestRandomCalls(t *testing.T) {
	const slots = 40
	rng := rand.New(rand.NewPCG(1, 2))
	s := NewScheduler(SchedulerConfig{Policy: Adaptive, Source: predict.NewSource(&predict.Model{}), Rate: 250})
	var added, got [slots]bool
	var now time.Duration
	next := func(use bool) {
		if g, ok := s.Next(now); ok && !added[g.Slot] {
			t.Fatalf("granted slot %d, which is not added", g.Slot)
		} else if ok && use {
			s.Sent(now, g, &predict.State{}, 0)
			got[g.Slot] = true
		}
	}
	for range 200 {
		for range 500 {
			slot, tier := Slot(rng.IntN(slots)), Tier(rng.IntN(Count))
			switch rng.IntN(10) {
			case 0:
				s.Add(now, slot)
				added[slot] = true
			case 1:
				s.Remove(slot)
				added[slot] = false
			case 2:
				s.Asked(now, slot, Ask{tier, rng.IntN(4) == 0})
			case 3:
				s.Ranked(slot, &Subject{Tier: tier, DistanceTier: Tier(rng.IntN(Count))}, rng.IntN(4) == 0)
			case 4:
				s.Expedite(slot)
				s.Lost(slot)
			case 5:
				now += tick << (rng.IntN(12) * rng.IntN(2))
			case 6:
				s.Sent(now, s.Grant(now, slot), &predict.State{}, 0)
			default:
				next(rng.IntN(4) > 0)
			}
		}
		got = [slots]bool{}
		for end := now + 9*time.Second; now < end; now += tick {
			for range 4 {
				next(true)
			}
		}
		if got != added {
			t.Fatalf("in 9 s, sent to %v of %v", got, added)
		}
	}
	if n := max(cap(s.due.slots), cap(s.expedited.slots), cap(s.unstarted.slots), cap(s.fast)); n > 4*slots {
		t.Errorf("a list grew to %d", n)
	}
}

func TestSchedulerDoesNotAllocate(t *testing.T) {
	s := newSender(t, Adaptive, 510)
	s.run(20 * time.Second)
	if n := testing.AllocsPerRun(10, func() { s.run(time.Second) }); n != 0 {
		t.Errorf("%v allocations a second", n)
	}
}

func BenchmarkOneSecondOf510Links(b *testing.B) {
	s := newSender(b, Adaptive, 510)
	for b.Loop() {
		s.run(time.Second)
	}
}
