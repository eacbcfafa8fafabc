//go:build linux

package main

/*
#cgo LDFLAGS: -lenet
#include <enet/enet.h>
#include <malloc.h>

static int send_unreliable(ENetPeer *peer, const void *data, size_t size) {
	ENetPacket *packet = enet_packet_create(data, size, 0);
	if (packet == NULL) return -1;
	if (enet_peer_send(peer, 0, packet) == 0) return 0;
	enet_packet_destroy(packet);
	return -1;
}
*/
import "C"

import (
	"context"
	"encoding/binary"
	"errors"
	"net/netip"
	"sync"
	"unsafe"
)

// ENet carries unreliable sequenced packets on one channel, and is serviced once
// a frame. Its default pings outnumber the states, so it is also measured with
// one ping in the time of the slowest state.
var cLibraries = []library{
	enetMode{C.ENET_PEER_PING_INTERVAL}.transport().library("enet", "ENet", false),
	enetMode{8000}.transport().library("enet-quiet", "ENet, a ping in 8 s", false),
}

type enetMode struct{ pingMillis C.enet_uint32 }

func (m enetMode) transport() transport { return transport{listen: m.listen, dial: m.dial} }

func cHeap() int64 {
	info := C.mallinfo2()
	return int64(info.uordblks + info.hblkhd)
}

var startENet = sync.OnceValue(func() C.int { return C.enet_initialize() })

type enetSocket struct {
	enetMode
	host  *C.ENetHost
	peers []*C.ENetPeer
	event *C.ENetEvent
	got   deliver
}

func enetAddress(addr netip.AddrPort) *C.ENetAddress {
	return &C.ENetAddress{host: C.enet_uint32(binary.NativeEndian.Uint32(addr.Addr().AsSlice())), port: C.enet_uint16(addr.Port())}
}

func (m enetMode) open(local netip.AddrPort, links int, got deliver) (*enetSocket, error) {
	if startENet() != 0 {
		return nil, errors.New("enet_initialize failed")
	}
	host := C.enet_host_create(enetAddress(local), C.size_t(links), 1, 0, 0)
	if host == nil {
		return nil, errors.New("enet_host_create failed")
	}
	return &enetSocket{m, host, make([]*C.ENetPeer, links), new(C.ENetEvent), got}, nil
}

func (m enetMode) listen(links int, _ []byte, got deliver) (socket, error) {
	return m.open(hubAddr, links, got)
}

func (m enetMode) dial(ctx context.Context, link int, _ []byte, got deliver) (socket, error) {
	s, err := m.open(endpointAddr(link), 1, got)
	if err != nil {
		return nil, err
	}
	if C.enet_host_connect(s.host, enetAddress(hubAddr), 1, 0) == nil {
		return nil, errors.New("enet_host_connect failed")
	}
	for {
		if err := s.service(); err != nil || s.peers[0] != nil {
			return s, err
		}
		if err := pause(ctx, poll); err != nil {
			return nil, err
		}
	}
}

func (s *enetSocket) send(link int, state []byte) error {
	copied := [stateSize]byte(state) // cgo refuses memory that lies beside Go pointers
	if C.send_unreliable(s.peers[link], unsafe.Pointer(&copied), stateSize) != 0 {
		return errors.New("enet_peer_send failed")
	}
	return nil
}

// service is the loop of ENet's tutorial: it runs until no event is left.
func (s *enetSocket) service() error {
	for e := s.event; ; {
		switch status := C.enet_host_service(s.host, e, 0); {
		case status == 0:
			return nil
		case status < 0:
			return errors.New("enet_host_service failed")
		}
		link := 0
		if port := int(e.peer.address.port); port >= firstPort {
			link = linkOf(port)
		}
		switch e._type {
		case C.ENET_EVENT_TYPE_CONNECT:
			s.peers[link] = e.peer
			C.enet_peer_ping_interval(e.peer, s.pingMillis)
			// The throttle takes the jitter of frames for congestion, and would
			// drop a third of the states.
			C.enet_peer_throttle_configure(e.peer, C.ENET_PEER_PACKET_THROTTLE_INTERVAL, C.ENET_PEER_PACKET_THROTTLE_ACCELERATION, 0)
		case C.ENET_EVENT_TYPE_RECEIVE:
			s.got(link, unsafe.Slice((*byte)(e.packet.data), e.packet.dataLength))
			C.enet_packet_destroy(e.packet)
		default:
			return errors.New("an ENet peer was disconnected")
		}
	}
}
