package mesh

import (
	"context"
	"log/slog"
	"sync"

	"github.com/hashicorp/memberlist"
)

// sender carries messages to one node. Only run blocks, until its context ends.
type sender interface {
	run(context.Context)
	send(message []byte)
	reopen()
}

const (
	// Smaller messages go as one UDP datagram, with room for memberlist's label
	// and encryption. Larger ones cost a TCP connection each.
	maxDatagramMessage = 1100
	gossipQueue        = 64
)

// gossipSender reaches a node of the first release, which takes no streams, by
// memberlist's user messages.
type gossipSender struct {
	list             func() *memberlist.Memberlist
	node             memberlist.Node
	log              *slog.Logger
	datagrams, large chan []byte // apart, so that a slow connection does not hold up acknowledgements
}

func (s *gossipSender) send(message []byte) {
	queue := s.large
	if len(message) <= maxDatagramMessage {
		queue = s.datagrams
	}
	select {
	case queue <- message:
	default: // The mesh sends it again.
	}
}

func (s *gossipSender) reopen() {}

func (s *gossipSender) run(ctx context.Context) {
	list := s.list()
	if list == nil {
		return
	}
	var large sync.WaitGroup
	large.Go(func() { s.drain(ctx, s.large, list.SendReliable) })
	s.drain(ctx, s.datagrams, list.SendBestEffort)
	large.Wait()
}

func (s *gossipSender) drain(ctx context.Context, queue <-chan []byte, send func(*memberlist.Node, []byte) error) {
	for ctx.Err() == nil {
		select {
		case <-ctx.Done():
		case message := <-queue:
			if err := send(&s.node, message); err != nil {
				s.log.Debug("cluster message not sent", "error", err)
			}
		}
	}
}
