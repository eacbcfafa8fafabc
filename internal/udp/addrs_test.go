package udp

import (
	"errors"
	"fmt"
	"net/netip"
	"testing"
	"time"
)

func eventually(t *testing.T, what string, done func() bool) {
	t.Helper()
	for end := time.Now().Add(patience); !done(); time.Sleep(time.Millisecond) {
		if time.Now().After(end) {
			t.Fatalf("timed out until %s", what)
		}
	}
}

func ips(texts ...string) (all []netip.Addr) {
	for _, text := range texts {
		all = append(all, netip.MustParseAddr(text))
	}
	return all
}

func sendsFrom(sources ...string) func(netip.AddrPort) (netip.Addr, error) {
	return func(to netip.AddrPort) (netip.Addr, error) {
		for _, ip := range ips(sources...) {
			if ip.Is4() == to.Addr().Is4() {
				return ip, nil
			}
		}
		return netip.Addr{}, errors.New("no route")
	}
}

func TestListingAddresses(t *testing.T) {
	var l addressLister
	for _, step := range []struct {
		name            string
		listed, sources []string // A nil listing fails.
		want            string
	}{
		{"nothing works", nil, nil, "[127.0.0.1]"},
		{"only routes work", nil, []string{"10.0.0.2", "2001:db8::7"}, "[10.0.0.2 2001:db8::7 127.0.0.1]"},
		{"a temporary address", []string{"2001:db8::1", "2001:db8::7", "10.0.0.2"}, []string{"2001:db8::7"}, "[2001:db8::7 2001:db8::1 10.0.0.2]"},
		{"a failure changes nothing", nil, []string{"2001:db8::7"}, "[2001:db8::7 2001:db8::1 10.0.0.2]"},
		{"a link-local source", []string{"10.0.0.2"}, []string{"fe80::1"}, "[10.0.0.2]"},
	} {
		l.machine = machine{sourceFor: sendsFrom(step.sources...), interfaces: func() ([]netip.Addr, error) {
			if step.listed == nil {
				return nil, errors.New("permission denied")
			}
			return ips(step.listed...), nil
		}}
		if got := fmt.Sprint(l.list()); got != step.want {
			t.Errorf("%s: got %s, want %s", step.name, got, step.want)
		}
	}
}

func TestSourceForLoopback(t *testing.T) {
	to := dial(t, "127.0.0.1", 0).local()
	if got, err := sourceFor(to); err != nil || got != to.Addr() {
		t.Errorf("got %v, %v", got, err)
	}
}

// announced is a source of changes that the test controls.
type announced chan bool

func (a announced) await() bool { return <-a }
func (a announced) close()      { close(a) }

func TestASlowListingDoesNotStallTheNode(t *testing.T) {
	change, listings := make(announced), make(chan []netip.Addr, 1)
	listings <- ips("10.0.0.1")
	h, err := Listen("", Options{machine: &machine{
		interfaces: func() ([]netip.Addr, error) { return <-listings, nil },
		sourceFor:  sendsFrom(), watch: func() changes { return change },
	}})
	if err != nil {
		t.Fatal(err)
	}
	defer h.Close()
	defer close(listings)
	h.Start(echo)
	change <- true
	conn := dial(t, "127.0.0.1", h.LocalAddr().Port())
	for i := range byte(3) {
		exchange(t, conn, []byte{i}, []byte{i})
	}
	listings <- ips("10.0.0.2")
	eventually(t, "the new address shows", func() bool { return h.Addrs()[0].Addr().String() == "10.0.0.2" })
}
