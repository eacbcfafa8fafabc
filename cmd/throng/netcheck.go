package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"net/netip"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/throngnet/throng/internal/host"
	"github.com/throngnet/throng/internal/keys"
	"github.com/throngnet/throng/internal/punch"
	"github.com/throngnet/throng/internal/udp"
	"github.com/throngnet/throng/internal/web"
	"github.com/throngnet/throng/peer"
)

func newNetcheckCommand() *cobra.Command {
	var (
		stun   []string
		asJSON bool
	)
	cmd := &cobra.Command{
		Use:   "netcheck URL",
		Short: "Say what kind of NAT this machine is behind, and what to expect",
		Long: `Netcheck runs the STUN tests that a player runs on joining, against the
server in the URL. It does not join, and contacts nobody else unless told to.`,
		Example: `  throng netcheck 'throng://game.example.com:7777/main?key=...'
  throng netcheck --stun stun.example.com:3478 --json "$URL"`,
		Args: cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			url, err := keys.ParseURL(args[0])
			if err != nil {
				return usageError{err}
			}
			for _, s := range stun {
				if err := keys.CheckHostPort(s); err != nil {
					return usagef("--stun: %w", err)
				}
			}
			h := host.From(cmd.Context()).Host
			if h == nil {
				if h, err = udp.Listen("", udp.Options{}); err != nil {
					return err
				}
			}
			defer h.Close()
			report, err := netcheck(cmd.Context(), h, url.Hosts, stun)
			if err != nil && len(url.Web) > 0 {
				report, err = checkWeb(cmd.Context(), url.Web, err)
			}
			if err != nil {
				return err
			}
			if asJSON {
				return printJSON(cmd.OutOrStdout(), report)
			}
			return report.write(cmd.OutOrStdout())
		},
	}
	cmd.Flags().StringSliceVar(&stun, "stun", nil, "also ask these standard STUN servers, as `HOST:PORT`")
	cmd.Flags().BoolVar(&asJSON, "json", false, "print JSON")
	return cmd
}

// netReport is netcheck's result.
type netReport struct {
	Transport   peer.Transport `json:"transport"`
	WebSocket   string         `json:"websocket,omitempty"`
	Server      netip.AddrPort `json:"server"`
	RTT         float64        `json:"rtt_ms"`
	Public      netip.AddrPort `json:"public"`
	IPv6        netip.AddrPort `json:"ipv6"`
	NAT         string         `json:"nat"`
	STUNAnswers int            `json:"stun_answers"`
	Meaning     string         `json:"meaning"`
	Expect      string         `json:"expect"`

	stunAsked int
}

func netcheck(ctx context.Context, h host.Host, servers, stun []string) (netReport, error) {
	var probe netProbe
	for _, name := range stun {
		addrs, err := h.Resolve(ctx, name)
		if err != nil {
			return netReport{}, fmt.Errorf("STUN server %s: %w", name, err)
		}
		probe.outside = append(probe.outside, addrs...)
	}
	var unresolved error
	for _, name := range servers {
		addrs, err := h.Resolve(ctx, name)
		probe.servers, unresolved = append(probe.servers, addrs...), errors.Join(unresolved, err)
	}
	if len(probe.servers) == 0 {
		return netReport{}, unresolved
	}
	var seed [32]byte
	if _, err := io.ReadFull(h.Rand(), seed[:]); err != nil {
		return netReport{}, err
	}
	probe.Discovery = punch.NewDiscovery(rand.New(rand.NewChaCha8(seed)), false)
	probe.host, probe.done = h, make(chan struct{})
	h.Start(&probe)
	if err := h.Await(ctx, probe.done); err != nil {
		return netReport{}, err
	}
	found := probe.Findings()
	if found.Observed.IsValid() {
		return newNetReport(probe.server, found, probe.Self(), len(probe.outside)), nil
	}
	cause := "it is down, the address is wrong, or a firewall at either end blocks UDP"
	if found.Answers > 0 {
		cause = "UDP does work from here, so it is down, the address is wrong, or its port is closed"
	} else if err := h.SocketStats().LastSendError; err != nil {
		cause = fmt.Sprintf("this machine refused to send (%v), so check its firewall and its network", err)
	}
	return netReport{}, fmt.Errorf("no answer from %s: %s", strings.Join(servers, ", "), cause)
}

// checkWeb tries the WebSockets that a peer falls back to when UDP has failed.
func checkWeb(ctx context.Context, urls []string, failed error) (netReport, error) {
	for _, url := range urls {
		ctx, cancel := context.WithTimeout(ctx, 5*time.Second)
		conn, err := web.Dial(ctx, url)
		if cancel(); err != nil {
			failed = fmt.Errorf("%w; and %s: %w", failed, url, err)
			continue
		}
		conn.Close()
		return netReport{
			Transport: peer.TransportWebSocket, WebSocket: url, NAT: punch.Unknown.String(),
			Meaning: "UDP gets no answer from the server, but its WebSocket does, so a game uses that.",
			Expect:  "Every player comes through the server, with a little more delay. The game goes back to UDP when that works.",
		}, nil
	}
	return netReport{}, failed
}

// netProbe runs discovery against each server in turn, until one answers.
type netProbe struct {
	*punch.Discovery
	host             host.Host
	servers, outside []netip.AddrPort
	server           netip.AddrPort
	giveUp           time.Duration
	done             chan struct{}
	finished         bool
}

func (p *netProbe) Step(now time.Duration, in []host.Datagram, out *host.Outbox) time.Duration {
	if p.finished {
		return host.Never
	}
	for _, d := range in {
		p.Handle(now, d.Addr, d.Data)
	}
	answered := p.Findings().Observed.IsValid()
	if now >= p.giveUp && !answered && len(p.servers) > 0 {
		p.server, p.servers, p.giveUp = p.servers[0], p.servers[1:], now+3*time.Second
		p.Start(now, p.server, p.outside, p.host.Addrs())
	}
	for d, ok := p.Poll(now, out.Buffer()); ok; d, ok = p.Poll(now, out.Buffer()) {
		out.SendTTL(d.Endpoint, d.Data, d.TTL)
	}
	if now >= p.giveUp || answered && p.Idle() {
		p.finished = true
		close(p.done)
	}
	return min(p.Deadline(), p.giveUp)
}

func (*netProbe) Sent(time.Duration) {}

func newNetReport(server netip.AddrPort, found punch.Findings, self punch.Self, stunAsked int) netReport {
	r := netReport{
		Transport: peer.TransportUDP, Server: server, RTT: float64(found.RTT.Microseconds()) / 1000, Public: found.Observed, IPv6: self.Public6,
		NAT: found.NAT.String(), STUNAnswers: found.Answers, stunAsked: stunAsked,
	}
	if self.Public4.IsValid() {
		r.Public = self.Public4
	}
	if seen := found.Observed.Addr(); seen.Is6() && !seen.IsLoopback() {
		r.IPv6 = found.Observed
	}
	const exceptHard = "Direct links to most players. Those behind a symmetric NAT come through the server."
	switch {
	case !found.Translated && r.IPv6 == found.Observed && found.NAT != punch.Hard:
		r.NAT, r.Meaning = "none", "The server is reached over IPv6, which has no NAT. That says nothing of your IPv4 router."
		r.Expect = "Direct links to players who also have IPv6. Others come through the server."
		return r
	case !found.Translated && found.NAT != punch.Hard:
		r.NAT, r.Meaning = "none", "There is no NAT between this machine and the server."
		r.Expect = "Direct links to everyone who can reach " + found.Observed.Addr().String() + ", unless a firewall is in the way."
	case found.NAT == punch.Open:
		r.Meaning = "Your router keeps one public port for the game, and lets other ports in."
		r.Expect = "Direct links to everyone, even players behind a symmetric NAT."
	case found.NAT == punch.Restricted:
		r.Meaning = "Your router keeps one public port for the game, and lets in only those you have sent to. Most homes are like this."
		r.Expect = exceptHard
	case found.NAT == punch.Remapping:
		r.Meaning = "Your router is port-restricted, and changes its port when another player's packet comes before yours."
		r.Expect = exceptHard + " A new link may take three seconds to become direct."
	case found.NAT == punch.Hard:
		r.Meaning = "Your router picks a new public port for every destination. Mobile and office networks often do."
		r.Expect = "Most players come through the server, with a little more delay. Links are direct on your own network, and to players with an open NAT or none."
	default:
		r.Meaning = "You are behind a NAT, but the server's spare ports, which tell the kinds apart, did not answer. --stun HOST:PORT can still reveal a symmetric NAT."
		if found.Answers > 0 {
			r.Meaning = "You are behind a NAT that is not symmetric. The server's spare ports, which would say more, did not answer."
		}
		r.Expect = "Every link is tried, and players who cannot be reached directly come through the server."
	}
	if r.IPv6.IsValid() {
		r.Expect += " Players who also have IPv6 can be direct over that."
	}
	return r
}

func (r netReport) write(w io.Writer) error {
	if r.Transport == peer.TransportWebSocket {
		_, err := fmt.Fprintf(w, "Server   %s answers\nUsing    a WebSocket\n\n%s\n%s\n", r.WebSocket, r.Meaning, r.Expect)
		return err
	}
	ipv6 := "none"
	if r.IPv6.IsValid() {
		ipv6 = r.IPv6.Addr().String()
	}
	var b strings.Builder
	fmt.Fprintf(&b, "Server   %v answers in %.1f ms\nUsing    UDP\nSeen as  %v\nIPv6     %s\n", r.Server, r.RTT, r.Public, ipv6)
	if r.stunAsked > 0 {
		fmt.Fprintf(&b, "STUN     %d of %d addresses answer\n", r.STUNAnswers, r.stunAsked)
	}
	fmt.Fprintf(&b, "NAT      %s\n\n%s\n%s\nEither way, you see every player who reaches the server.\n", r.NAT, r.Meaning, r.Expect)
	_, err := io.WriteString(w, b.String())
	return err
}
