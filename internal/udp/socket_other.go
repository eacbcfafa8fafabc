//go:build !linux

package udp

type sysBuffers struct{}

func (h *Host) newSocket(conn conn) (socket, error) {
	if c, ok := conn.(interface{ polled() socket }); ok && h.pooled {
		return c.polled(), nil
	}
	return newPortable(conn, h.opts.Batch, h.reopen), nil
}

func readBuffer(conn conn, _ int) int {
	size, _ := receiveBuffer.get(conn)
	return size
}

func watchChanges() changes { return newPoller() }
