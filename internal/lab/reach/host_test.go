package reach

import (
	"encoding/json"
	"fmt"
	"io"
	"os"
	"strings"
	"testing"
	"time"
)

// A temporary address lasts a day at most, so a long game sees it replaced.
func TestRootANewTemporaryAddressIsFollowed(t *testing.T) {
	l := newLab(t, "a=symmetric,temporary", "b=symmetric,temporary")
	url := l.start("server", "server", "198.18.0.1:7777").first
	a, b := l.start("a", "players", url), l.start("b", "players", url)
	fmt.Fprintln(a.in)
	fmt.Fprintln(b.in)
	go func() { _, _ = io.Copy(io.Discard, a.out) }()
	limit := time.AfterFunc(40*time.Second, func() { b.in.Close() })
	defer limit.Stop()
	sightings := json.NewDecoder(b.out)
	// awaitDirect returns once a hundred states in a row have come direct.
	awaitDirect := func(when string) {
		for s, from := (sighting{}), uint32(0); s.Updates < from+100; {
			if err := sightings.Decode(&s); err != nil {
				t.Fatalf("%s, the link is %q", when, s.Reason)
			}
			if !s.Direct || from == 0 {
				from = s.Updates
			}
		}
	}
	awaitDirect("at first")
	l.run("exec", "a", "ip", "addr", "delete", "2001:db8:2::21/64", "dev", "eth0")
	l.run("exec", "a", "ip", "addr", "add", "2001:db8:2::41/64", "dev", "eth0", "nodad", "mngtmpaddr")
	l.run("exec", "a", "ip", "addr", "add", "2001:db8:2::51/64", "dev", "eth0", "nodad")
	awaitDirect("after the change")
}

func TestRootJoinNamesALocalFirewall(t *testing.T) {
	l := newLab(t, "a=public")
	url := l.start("server", "server", "198.18.0.1:7777").first
	l.run("exec", "a", "nft", "add table inet local; add chain inet local out { type filter hook output priority 0; policy drop; }")
	self, err := os.Executable()
	if err != nil {
		t.Fatal(err)
	}
	player := l.command("exec", "a", self, url)
	player.Env = append(os.Environ(), roleVar+"=players")
	in, err := player.StdinPipe() // It stays open, which keeps the player trying.
	if err != nil {
		t.Fatal(err)
	}
	fmt.Fprintln(in)
	if out, _ := player.CombinedOutput(); !strings.Contains(string(out), "check its firewall and its network: operation not permitted") {
		t.Errorf("the player said %s", out)
	}
}
