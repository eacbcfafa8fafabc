package punch

import (
	"bytes"
	"flag"
	"fmt"
	"net/netip"
	"os"
	"testing"

	"github.com/pion/stun/v2"
)

var update = flag.Bool("update", false, "rewrite the golden vectors")

var claims = Candidates{Direct: true, NAT: Restricted, Public6: home6, LAN: [2]netip.AddrPort{lan}}

func shownTo(t testing.TB, set CandidateSet, c Candidates, at netip.AddrPort) (addresses, []byte) {
	viewer := NewCandidateSet(c, at)
	b := set.AppendFor(nil, &viewer)
	a, n, err := parse(b, true)
	if err != nil || n != len(b) {
		t.Fatalf("%x: read %d bytes, %v", b, n, err)
	}
	return a, b
}

func TestViewerGetsOnlyWhatItCanUse(t *testing.T) {
	set, plain := NewCandidateSet(claims, home), Candidates{Direct: true}
	if a, b := shownTo(t, set, plain, server); len(b) != 7 || a.observed != home || a.NAT != Restricted {
		t.Errorf("a stranger gets %x", b)
	}
	if a, _ := shownTo(t, set, plain, home); a.LAN != claims.LAN || a.Public6.IsValid() {
		t.Errorf("a neighbour gets %+v", a)
	}
	if a, _ := shownTo(t, set, claims, server); a.LAN[0].IsValid() || a.Public6 != home6 {
		t.Errorf("a dual-stack stranger gets %+v", a)
	}
	hidden := claims
	hidden.Direct = false
	if _, b := shownTo(t, set, hidden, home); len(b) != 1 {
		t.Errorf("a private viewer gets %x", b)
	}
	if _, b := shownTo(t, NewCandidateSet(hidden, home), claims, home); len(b) != 1 || len(hidden.Append(nil)) != 1 {
		t.Errorf("a private player shows %x", b)
	}
}

func TestClaimsAreVetted(t *testing.T) {
	want := NewCandidateSet(Candidates{Direct: true}, home)
	for _, s := range []string{"127.0.0.1:53", "224.0.0.1:53", "255.255.255.255:53", "169.254.1.1:53", "198.51.100.9:53", "10.0.0.1:0", "[::1]:53", "[ff02::1]:53", "[::ffff:10.0.0.1]:53"} {
		bad := netip.MustParseAddrPort(s)
		if got := NewCandidateSet(Candidates{Direct: true, Public4: bad, Public6: bad, LAN: [2]netip.AddrPort{bad, bad}}, home); got != want {
			t.Errorf("%s got into a set: %x", s, got.Append(nil))
		}
	}
}

func TestGoldenVectors(t *testing.T) {
	set := NewCandidateSet(claims, home)
	_, stranger := shownTo(t, set, Candidates{Direct: true}, server)
	request := stun.MustBuild(stun.NewTransactionIDSetter([12]byte{1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12}), stun.BindingRequest)
	var got bytes.Buffer
	for _, v := range []struct {
		about string
		bytes []byte
	}{
		{"candidates of a private player", Candidates{}.Append(nil)},
		{fmt.Sprint("candidates: port-restricted, ", home6, ", LAN ", lan), claims.Append(nil)},
		{fmt.Sprint("its whole card, observed at ", home), set.Append(nil)},
		{"that card for an IPv4 viewer elsewhere", stranger},
		{"proof: challenge 0x0102030405060708, no echo", Proof{Challenge: 0x0102030405060708}.Append(nil)},
		{"STUN request", request.Raw},
		{fmt.Sprint("its answer to ", home, ", next port 7778"), (&STUNServer{NextPort: 7778}).Answer(nil, request.Raw, home)},
	} {
		fmt.Fprintf(&got, "# %s\n%x\n", v.about, v.bytes)
	}
	const path = "../../testdata/wire/paths.txt"
	if *update {
		if err := os.WriteFile(path, got.Bytes(), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	want, err := os.ReadFile(path)
	if err != nil || !bytes.Equal(bytes.ReplaceAll(want, []byte("\r"), nil), got.Bytes()) {
		t.Errorf("%s differs (%v):\n%s", path, err, &got)
	}
}

func FuzzCandidateSet(f *testing.F) {
	set := NewCandidateSet(claims, home)
	f.Add(set.Append(nil))
	f.Add(claims.Append(nil))
	f.Fuzz(func(t *testing.T, b []byte) {
		if c, err := ParseCandidates(b); err == nil {
			if again, err := ParseCandidates(c.Append(nil)); err != nil || again != c {
				t.Errorf("%+v came back as %+v, %v", c, again, err)
			}
		}
		if p, err := ParseProof(b); err == nil && !bytes.Equal(p.Append(nil), b[:ProofSize]) {
			t.Errorf("proof %+v", p)
		}
		set, n, err := ParseCandidateSet(b)
		if err != nil {
			return
		}
		if again, _, err := ParseCandidateSet(set.Append(nil)); err != nil || again != set {
			t.Errorf("%x came back as %x, %v", b, again.Append(nil), err)
		}
		if _, _, err := ParseCandidateSet(b[:n-1]); err == nil {
			t.Errorf("%x parses without its last byte", b[:n])
		}
		shownTo(t, set, claims, home)
	})
}

func BenchmarkAppendFor(b *testing.B) {
	set, viewer, buf := NewCandidateSet(claims, home), NewCandidateSet(Candidates{Direct: true}, server), make([]byte, 0, 64)
	for b.Loop() {
		set.AppendFor(buf, &viewer)
	}
}
