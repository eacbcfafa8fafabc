package messaging

import (
	"math/rand/v2"
	"testing"
	"time"

	"github.com/throngnet/throng/internal/entity"
	"github.com/throngnet/throng/internal/host"
	"github.com/throngnet/throng/internal/reliable"
	"github.com/throngnet/throng/internal/wire"
	"github.com/throngnet/throng/rendezvous/internal/pacing"
)

type noEntities struct{}

func (noEntities) World() *entity.World { return nil }

func (noEntities) EntitySender() *entity.Sender { return nil }

func newOutbox() *Outbox {
	pace, pool := &pacing.Pacer{Now: time.Hour}, new(reliable.Pool)
	timer, control, mailbox := new(pacing.Scheduler).NewTimer(nil), new(reliable.Conn), new(Mailbox)
	control.Init(pool, 1)
	mailbox.Open(pool, rand.New(rand.NewPCG(1, 1)), pace.Stamp(), false)
	return new(NewOutbox(Config{
		Pace: pace, Timer: &timer, Budget: new(pacing.Budget), Control: control, Mailbox: mailbox,
		Entities: noEntities{}, Feed: noEntities{}, Limit: 48_000, Dropped: new(uint64),
	}))
}

var record = wire.AppendRecord(nil, wire.TypeRelay, make([]byte, 98))

func TestOnlyWholeRecordsLeaveAndBroadcastsGather(t *testing.T) {
	o := newOutbox()
	o.FromPlayer(record, false)
	o.FromPlayer(record, false)
	if got := len(o.Append(nil, 150)); got != len(record) {
		t.Errorf("%d bytes went in 150", got)
	}
	o.Append(nil, 150)
	now := o.cfg.Pace.Now
	if o.FromPlayer(record, false); o.Due() != now+gatherTime {
		t.Errorf("a broadcast waits %v", o.Due()-now)
	}
	if o.FromPlayer(record, true); o.Due() != now {
		t.Errorf("an urgent record waits %v", o.Due()-now)
	}
}

func TestPlayersCannotCrowdOutTheServer(t *testing.T) {
	o := newOutbox()
	for range 100 {
		o.FromPlayer(record, true)
	}
	dropped := *o.cfg.Dropped
	if o.FromServer(record); dropped != 39 || *o.cfg.Dropped != dropped {
		t.Errorf("%d of the players' records were dropped, and %d of the server's", dropped, *o.cfg.Dropped-dropped)
	}
}

func TestMessagesWaitForTheFirstBatchAndComeBackIfItNeverArrives(t *testing.T) {
	o := newOutbox()
	m := o.cfg.Mailbox
	if err := m.Send(0, []byte("hi")); err != nil || o.Due() != host.Never || len(o.Append(nil, 1000)) > 0 {
		t.Errorf("a message left before its stream was named, or failed: %v", err)
	}
	var back string
	m.Shut(func() {
		returned, _ := m.Returned()
		back = string(returned.Data)
	})
	if back != "hi" || m.IsOpen() {
		t.Errorf("got back %q", back)
	}
}

func (noEntities) NoteEvent() {}
