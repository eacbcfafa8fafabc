// Package peer is what a game links to join a Throng room.
//
// [Join] opens a UDP socket and connects to a rendezvous server. Each frame the
// game gives its own state to [Peer.SetState], draws what [Peer.Players]
// returns, and reads [Peer.Events]. The peer decides how often each player's
// state travels and by which path, and never sends more than its budget.
//
// Every method is safe from any goroutine, and none waits on the network.
// Positions, directions and lengths are in the game's own [Config.Space].
//
// Players own their positions, and a direct link shows each end the other's IP
// address. See [Config.Private], and the server's hooks for checking movement.
package peer
