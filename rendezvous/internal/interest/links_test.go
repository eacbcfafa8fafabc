package interest

import "testing"

func TestARoomOf511IsFullyLinked(t *testing.T) {
	c := newCrowd(t)
	c.scatter(Size+1, 1e6)
	c.settle()
	for _, p := range c.players {
		if p.count(Shown) != Size || p.count(Linked) != Size {
			t.Fatalf("%d shown and %d linked", p.count(Shown), p.count(Linked))
		}
	}
}

func TestLinksAreMutual(t *testing.T) {
	for name, area := range map[string]float64{"even crowd": 100, "one point": 0} {
		t.Run(name, func(t *testing.T) {
			c := newCrowd(t)
			c.scatter(1000, area)
			c.settle()
			links, oneSided := 0, 0
			for _, p := range c.players {
				if n := p.count(Shown); n < Size || n > MaxShown {
					t.Fatalf("%d shown", p.count(Shown))
				}
				for h, is := range p.screen {
					if is&Linked != 0 {
						links++
						if c.players[h].screen[p.Self]&Linked == 0 {
							oneSided++
						}
					}
				}
			}
			t.Logf("%d links, %d one-sided", links, oneSided)
			if links < 1000*Size*3/4 || oneSided > links/200 {
				t.Fail()
			}
		})
	}
}
