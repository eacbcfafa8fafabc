//go:build !linux

package udp

type sysBuffers struct{}

func (h *Host) newSocket(conn conn) (socket, error) {
	return newPortable(conn, h.opts.Batch, h.reopen), nil
}

func readBuffer(conn conn, _ int) int {
	size, _ := receiveBuffer.get(conn)
	return size
}

func watchChanges() changes { return newPoller() }
