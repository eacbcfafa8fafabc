// Package driver lets a test control a peer or a server in another process, by
// JSON-RPC. It is compiled against every release as well as the working tree, so
// it may use only the public API of the oldest release.
package driver

import (
	"errors"
	"io"
	"net/rpc"
	"net/rpc/jsonrpc"
	"os"

	"github.com/throngnet/throng/peer"
	"github.com/throngnet/throng/predict"
)

// Args is the arguments of a call in play. Each method reads those that it needs.
type Args struct {
	// ID is a player or an entity. Zero is the server, or for a field the room.
	ID      peer.ID
	Channel peer.Channel
	Team    peer.Team
	Name    string
	Data    []byte
	State   predict.State
}

// None stands for no arguments, or no result.
type None struct{}

// earshot is the radius of an action, and reaches every player of a test.
const earshot = 500

// Serve answers calls to [Peer] and [Server] until standard input ends.
func Serve() error {
	if err := errors.Join(rpc.Register(new(Peer)), rpc.Register(new(Server))); err != nil {
		return err
	}
	jsonrpc.ServeConn(struct {
		io.ReadCloser
		io.Writer
	}{os.Stdin, os.Stdout})
	return nil
}
