//go:build !linux

package udp

import "net"

type sysBuffers struct{}

func newSocket(conn *net.UDPConn, opts Options, _ bool) (socket, error) {
	return newPortable(conn, opts), nil
}

func readBuffer(conn *net.UDPConn, _ int) int {
	size, _ := receiveBuffer.get(conn)
	return size
}
