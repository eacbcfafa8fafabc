package host

// Outbox collects the datagrams of one Step in memory that is used again by the
// next. The zero value is ready.
type Outbox struct {
	Datagrams []Datagram
	arena     []byte
}

// Buffer returns an empty slice with room for MaxDatagram bytes. It is valid
// until the next call to Buffer, unless it is passed to Send.
func (o *Outbox) Buffer() []byte {
	if cap(o.arena)-len(o.arena) < MaxDatagram {
		// Queued datagrams keep the old arena alive until Reset.
		o.arena = make([]byte, 0, max(2*cap(o.arena), 4*MaxDatagram))
	}
	n := len(o.arena)
	return o.arena[n : n : n+MaxDatagram]
}

// Send queues data, which is copied unless it was built in the last Buffer.
func (o *Outbox) Send(to Endpoint, data []byte) { o.SendTTL(to, data, 0) }

// SendTTL is Send with a hop limit.
func (o *Outbox) SendTTL(to Endpoint, data []byte, ttl uint8) {
	buf := o.Buffer()[:len(data)] // an oversized datagram is a bug, and panics
	if len(data) > 0 && &buf[0] != &data[0] {
		copy(buf, data)
	}
	o.arena = o.arena[:len(o.arena)+len(data)]
	o.Datagrams = append(o.Datagrams, Datagram{Endpoint: to, Data: buf[:len(buf):len(buf)], TTL: ttl})
}

// Reset empties the outbox.
func (o *Outbox) Reset() {
	o.Datagrams, o.arena = o.Datagrams[:0], o.arena[:0]
}
