package peer

import (
	"fmt"
	"io"
	"math/rand/v2"
	"net/netip"
	"sync"

	"github.com/throngnet/throng/internal/host"
	"github.com/throngnet/throng/internal/reliable"
	"github.com/throngnet/throng/internal/wire"
	"github.com/throngnet/throng/peer/internal/attention"
	"github.com/throngnet/throng/peer/internal/audit"
	"github.com/throngnet/throng/peer/internal/avatar"
	"github.com/throngnet/throng/peer/internal/crowd"
	"github.com/throngnet/throng/peer/internal/events"
	"github.com/throngnet/throng/peer/internal/feed"
	"github.com/throngnet/throng/peer/internal/forward"
	"github.com/throngnet/throng/peer/internal/journal"
	"github.com/throngnet/throng/peer/internal/links"
	"github.com/throngnet/throng/peer/internal/messaging"
	"github.com/throngnet/throng/peer/internal/players"
	"github.com/throngnet/throng/peer/internal/riding"
	"github.com/throngnet/throng/peer/internal/roster"
	"github.com/throngnet/throng/peer/internal/route"
	"github.com/throngnet/throng/peer/internal/socket"
	"github.com/throngnet/throng/peer/internal/uplink"
	"github.com/throngnet/throng/peer/internal/view"
	"github.com/throngnet/throng/predict"
	"github.com/throngnet/throng/tiers"
)

// assemble makes the parts, and gives each the others that it needs.
func (e *engine) assemble(cfg *Config, env host.Env, dial uplink.DialConfig, stun []netip.AddrPort) (err error) {
	var seed [32]byte
	if _, err := io.ReadFull(env.Host.Rand(), seed[:]); err != nil {
		return fmt.Errorf("drawing random bytes: %w", err)
	}
	if e.model, err = predict.NewModel(cfg.Predictor, cfg.Constrain, cfg.Space); err != nil {
		return invalidf("Predictor", err)
	}
	id, clk, table, pool := dial.Identity.ID(), &e.clock, &e.table, &reliable.Pool{NoParity: env.NoParity}
	e.cfg, e.host, e.answered = *cfg, env.Host, make(chan struct{})
	e.answerJoin = sync.OnceFunc(func() { close(e.answered) })
	clk.Advance(env.Host.Now())

	e.socket, e.events = socket.New(clk, cfg.Budget), events.NewQueue(clk)
	e.avatar = avatar.New(id, clk, e.model, cfg.Record)
	e.avatar.SetSpectator(cfg.Spectator)
	e.view, e.entities = view.NewPlayers(clk, table, e.events, e.model), view.NewEntities(clk, e.events, e.model, e.avatar.Viewpoint)
	e.view.SetQuick(cfg.QuickCorrections)
	e.feed = feed.New(table)

	offences := audit.NewReporter(clk, e.events)
	e.speed, e.position = audit.NewSpeed(clk, table, offences), audit.NewPosition(clk, table, offences, id)
	e.asks, e.blocks = audit.NewAsks(clk, offences, cfg.Budget.Packets), audit.Blocks{}

	e.riders = riding.NewRiders(riding.Config{
		Clock: clk, Table: table, Model: e.model, Avatar: e.avatar, View: e.view, Entities: e.entities, Dismounted: e.speed.Place,
	})

	download := attention.NewDownload(clk, e.socket, cfg.DownloadLimit)
	e.ranking = attention.New(attention.Config{
		Clock: clk, Table: table, View: e.view, Avatar: e.avatar, Model: e.model, Download: download, Riders: e.riders, Observer: env.Observer,
		Policy: cfg.Policy, Packets: cfg.Budget.Packets,
	})

	dial.Rand = rand.New(rand.NewChaCha8(seed))
	e.links = links.New(links.Config{
		Clock: clk, Table: table, Socket: e.socket, Events: e.events, Avatar: e.avatar, Ranking: e.ranking,
		Asks: e.asks, Reporter: offences, Excused: func() bool { return e.seat.Excused() }, Rand: dial.Rand, Policy: cfg.Policy,
	})
	e.addresses = links.NewAddresses(links.AddressConfig{
		Links: e.links, Host: env.Host, Expedite: func() { e.uplink.Expedite() },
		STUN: stun, Private: cfg.Private, Selective: cfg.MaxDirect > 0,
	})

	e.reporter = reporter{Entities: e.entities, avatar: e.avatar, players: e.view, feed: e.feed, addresses: e.addresses, asks: e.asks, view: wire.View{
		Spectator: cfg.Spectator, Horizon: cfg.Horizon, ByRate: cfg.Policy != tiers.Adaptive,
		Radius: cfg.Space.ToMetres(cfg.ViewRadius), Size: cfg.Space.ToMetres(cfg.Size),
	}}
	dial.Hello = wire.Hello{
		Private: cfg.Private, NoEcho: true, Compact: true, RateCodes: true, LinkVersion: wire.LinkVersion,
		Room: dial.URL.Room, GameVersion: cfg.GameVersion, Token: cfg.Token, Profile: cfg.Profile,
	}
	e.uplink = uplink.New(uplink.Config{
		Clock: clk, Socket: e.socket, Events: e.events, Pool: pool, Dial: dial,
		Handler: (*inbound)(e), Payload: &e.reporter, Refused: refused,
	})
	e.quota = links.NewQuota(e.links, e.uplink, cfg.MaxDirect)

	e.messenger = messaging.New(messaging.Config{
		Clock: clk, Table: table, Socket: e.socket, Events: e.events, Uplink: e.uplink, Links: e.links, Pool: pool,
		Ranking: e.ranking, Avatar: e.avatar, Riders: e.riders, Reporter: offences, Self: id, Share: cfg.MessageShare, Wake: e.wake,
	})
	e.seat = riding.NewOwn(e.riders, e.messenger.Fields)
	e.reporter.seat = e.seat
	e.roster = roster.New(clk, e.events, e.messenger.Streams, id)
	e.router = route.New(route.Config{
		Table: table, Events: e.events, View: e.view, Ranking: e.ranking, Download: download, Links: e.links, Feed: e.feed,
		Speed: e.speed, Position: e.position, Riders: e.riders, Server: e.uplink,
	})
	forwarding := forward.New(forward.Config{
		Clock: clk, Table: table, View: e.view, Model: e.model, Tier: e.ranking.Tier, Viewpoint: e.avatar.Viewpoint,
		Riding: func(i players.Index) bool { parent, _ := e.riders.Parent(i); return parent != 0 },
	})
	e.links.SetForwarder(forwarding)
	e.crowd = crowd.New(crowd.Config{
		Forward: forwarding,
		Clock:   clk, Table: table, Events: e.events, Avatar: e.avatar, View: e.view, Roster: e.roster, Feed: e.feed,
		Links: e.links, Ranking: e.ranking, Download: download, Router: e.router,
		Speed: e.speed, Position: e.position, Riders: e.riders, Blocks: e.blocks, Server: e.uplink, Observer: env.Observer,
	})
	e.journal = journal.New(cfg.Logger, env.Host.SocketStats)
	return nil
}
