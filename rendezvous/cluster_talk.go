package rendezvous

func (c *core) clusterRelay(to *Player, from ID, records []byte) {}
func (c *core) clusterAround(*Room, *around)                     {}
func (p *Player) forwardField(name string, value []byte)         {}
func (r *Room) forwardField(name string, value []byte)           {}
func (p *Player) forwardMessage(Channel, []byte) bool            { return false }
