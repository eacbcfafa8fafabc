package reach

import (
	"encoding/json"
	"fmt"
	"strings"
	"sync"
	"testing"
	"time"
)

// couple is two hosts of the lab, with a room of their own.
type couple struct {
	name   string
	hosts  [2]string
	direct bool
	seen   [2]history
}

// kernelCouples returns the lab's sites and every pair to try. The first host of
// each pair is on a site whose name starts with "a".
func kernelCouples() (sites []string, couples []*couple) {
	// An open router meets all but the last; the middle ones meet each other.
	const open, restricted, symmetric, blocked = 0, 1, 2, 3
	kinds := []struct {
		spec  string
		class int
	}{
		{"public", open}, {"full-cone", open},
		{"port-restricted", restricted}, {"cgnat", restricted},
		{"port-restricted,no-input-drop", restricted}, {"cgnat,no-input-drop", restricted},
		{"symmetric", symmetric}, {"cgnat-symmetric", symmetric}, {"server-only", blocked},
	}
	for i, x := range kinds {
		sites = append(sites, fmt.Sprintf("a%c=%s", 'a'+i, x.spec), fmt.Sprintf("b%c=%s", 'a'+i, x.spec))
		for j, y := range kinds[:i+1] {
			couples = append(couples, &couple{
				name: x.spec + " and " + y.spec, hosts: [2]string{fmt.Sprintf("a%c", 'a'+i), fmt.Sprintf("b%c", 'a'+j)},
				direct: x.class+y.class <= 2,
			})
		}
	}
	sites = append(sites, "ahome=port-restricted,hosts=2", "asix=symmetric,ipv6", "bsix=symmetric,ipv6",
		"atemp=symmetric,temporary", "btemp=symmetric,temporary")
	return sites, append(couples,
		&couple{name: "two hosts behind one router", hosts: [2]string{"ahome", "ahome2"}, direct: true},
		&couple{name: "symmetric with IPv6, twice", hosts: [2]string{"asix", "bsix"}, direct: true},
		&couple{name: "symmetric with temporary IPv6 addresses, twice", hosts: [2]string{"atemp", "btemp"}, direct: true},
	)
}

// TestRootKernelNATs plays every pair of routers at once, in real time.
func TestRootKernelNATs(t *testing.T) {
	sites, couples := kernelCouples()
	l := newLab(t, sites...)
	// The server's second address: answers must come from the one reached.
	url := l.start("server", "server", "198.18.0.101:7777").first

	urls, histories := map[string][]string{}, map[string][]*history{}
	for i, c := range couples {
		for side, host := range c.hosts {
			urls[host] = append(urls[host], strings.Replace(url, "ROOM", fmt.Sprint("room", i), 1))
			histories[host] = append(histories[host], &c.seen[side])
		}
	}
	var players []*process
	var readers sync.WaitGroup
	for host := range urls {
		p := l.start(host, "players", urls[host]...)
		players = append(players, p)
		readers.Go(func() {
			for in := json.NewDecoder(p.out); ; {
				var s sighting
				if in.Decode(&s) != nil {
					return
				}
				h := histories[host][s.Index]
				*h = append(*h, s)
			}
		})
	}

	began := time.Now()
	for _, p := range players {
		fmt.Fprintln(p.in)
	}
	time.Sleep(6 * time.Second)
	type move struct {
		name       string
		from, till time.Time
	}
	var moves []move
	for _, name := range []string{"remap", "rebind"} {
		from := time.Now()
		for _, site := range sites {
			if site[0] == 'a' && !strings.HasSuffix(site, "=public") {
				l.run(name, site[:strings.IndexByte(site, '=')])
			}
		}
		time.Sleep(8 * time.Second)
		moves = append(moves, move{name, from, time.Now()})
	}
	for _, p := range players {
		p.in.Close()
	}
	readers.Wait()

	var worstSeen, worstDirect, worstGap time.Duration
	worstHz := 99.0
	for _, c := range couples {
		for side, h := range c.seen {
			name := fmt.Sprintf("%s, on %s", c.name, c.hosts[side])
			seen, hz := h.until(began, func(sighting) bool { return true }), h.hz(began.Add(2*time.Second))
			if worstSeen, worstHz = max(worstSeen, seen), min(worstHz, hz); seen > 2*time.Second || hz < 14 {
				t.Errorf("%s: seen after %v, then at %.1f Hz", name, seen, hz)
			}
			if s := h.at(began.Add(5 * time.Second)); s.Direct != c.direct {
				t.Errorf("%s: %q after 5 s", name, s.Reason)
			} else if c.direct {
				worstDirect = max(worstDirect, h.until(began, func(s sighting) bool { return s.Direct }))
			}
			for _, m := range moves {
				gap, hz := h.gap(m.from, m.till), h.hz(m.till.Add(-3*time.Second))
				if worstGap = max(worstGap, gap); gap > 3*time.Second || hz < 14 {
					t.Errorf("%s: silent for %v after %s, then at %.1f Hz", name, gap, m.name, hz)
				}
				// Packets from the new port can spoil a router that takes them in,
				// and it then needs a minute's rest.
				if s := h.at(m.till); s.Direct != c.direct && !strings.Contains(c.name, "no-input-drop") {
					t.Errorf("%s: %q 8 s after %s", name, s.Reason, m.name)
				}
			}
		}
	}
	t.Logf("%d pairs, at worst: seen after %v, at %.1f Hz, direct after %v, silent for %v after a move",
		len(couples), worstSeen.Round(time.Millisecond), worstHz, worstDirect.Round(time.Millisecond), worstGap.Round(time.Millisecond))
}
