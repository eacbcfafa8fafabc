// Package rendezvous is Throng's server, as a library.
//
// It keeps rooms and their clocks, introduces players to each other, hands them
// in and out of each other's pools as they move, and feeds them the states that
// cannot go direct. [Listen] with a zero [Config] is a whole server; give
// players its [Server.URL].
//
// A game adds its own rules through [Hooks]. By default hooks run one at a time.
// A [*Room] or [*Player] may be used only inside a hook or [Server.Do]. Positions
// and lengths are in the game's own [Config.Space].
package rendezvous
