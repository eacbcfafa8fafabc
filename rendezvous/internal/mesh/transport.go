// Package mesh connects the nodes of a cluster. A [Transport] finds them and
// carries messages that may be lost or reordered; a [Mesh] makes one ordered
// stream of batches to each node out of that. Each batch is a run of [Record]
// values, whose meaning is package cluster's business.
package mesh

import (
	"context"
	"fmt"
	"time"
)

// NodeID names one run of one server. A restarted server is a new node.
type NodeID uint64

func (id NodeID) String() string { return fmt.Sprintf("%016x", uint64(id)) }

// EventKind says what an [Event] is.
type EventKind uint8

// The kinds of event. Up and Down alternate for each node.
const (
	Up EventKind = iota
	Down
	Data
	// Connected says that a transport has a new stream to a node. All that was sent before
	// may have been lost.
	Connected
)

// Event is news from a [Transport] or a [Mesh].
type Event struct {
	Kind EventKind
	Node NodeID // a transport does not know who sent a message
	// Stream, with a transport's Up, says that messages to the node arrive in order, and
	// are lost only before a Connected.
	Stream bool
	Data   []byte // of a message; the receiver owns it
}

// Transport is one node's end of the cluster's network. Only Close blocks.
type Transport interface {
	// Send tries to deliver a message, which nobody may change afterwards.
	Send(to NodeID, message []byte)
	// Reopen replaces the stream to a node, which seems to be stuck.
	Reopen(to NodeID)
	// Poll appends what has happened since the last call.
	Poll(now time.Duration, dst []Event) []Event
	// Addr returns the address at which other nodes can join this one.
	Addr() string
	// Close tells the others that this node is leaving, and frees everything.
	Close() error
}

// Opener puts a node on a network other than the real one.
type Opener func(NodeID) Transport

type openerKey struct{}

// With returns a context that makes rendezvous.Listen use open for its cluster.
func With(ctx context.Context, open Opener) context.Context {
	return context.WithValue(ctx, openerKey{}, open)
}

// From returns the Opener in ctx, or nil.
func From(ctx context.Context) Opener {
	open, _ := ctx.Value(openerKey{}).(Opener)
	return open
}
