package peer

// Block drops a player's actions, cues and messages, and closes the direct link to it.
// The player is still drawn, from the server's feed. Messages to it that were not yet
// confirmed come back as [EventUnconfirmed].
func (p *Peer) Block(id ID) {
	e := p.lock()
	defer p.unlock()
	if id == 0 || id.IsEntity() {
		return
	}
	e.blocks[id] = true
	e.messenger.Streams.Block(id)
	if i, ok := e.table.Find(id); ok {
		e.quota.Release(i)
		e.links.Bar(i, true)
	}
}

// Unblock undoes Block.
func (p *Peer) Unblock(id ID) {
	e := p.lock()
	defer p.unlock()
	delete(e.blocks, id)
	if i, ok := e.table.Find(id); ok {
		e.links.Bar(i, false)
	}
}
