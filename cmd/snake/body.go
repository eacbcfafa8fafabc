package main

import (
	"encoding/binary"
	"math"
	"time"

	"github.com/throngnet/throng/peer"
	"github.com/throngnet/throng/predict"
)

// The body field is the places where the head has been, oldest first. A viewer gets it
// whole once, and then only the new points. page/body.js is this file for the browser.
const (
	// pointSize is three 16-bit numbers: the room time in 1/100 s, and x and y in 1/64 m.
	pointSize    = 6
	pointSpacing = 1.0
	// maxLink is the widest gap within a body. What lies beyond one is from before a teleport.
	maxLink = 12.0
)

func encodePoint(at peer.RoomTime, pos predict.Vec3) []byte {
	b := binary.BigEndian.AppendUint16(nil, uint16(time.Duration(at)/(10*time.Millisecond)))
	b = binary.BigEndian.AppendUint16(b, uint16(int16(math.Round(pos.X*64))))
	return binary.BigEndian.AppendUint16(b, uint16(int16(math.Round(pos.Y*64))))
}

func decodePoint(b []byte) predict.Vec3 {
	return predict.Vec3{X: float64(int16(binary.BigEndian.Uint16(b[2:]))) / 64, Y: float64(int16(binary.BigEndian.Uint16(b[4:]))) / 64}
}

// bodyBytes is how much of its field a snake must keep.
func bodyBytes(length float64) int { return (int(length/pointSpacing) + 3) * pointSize }

// spine is the middle line of a snake, from its head to its tail.
type spine []predict.Vec3

// traceSpine follows a body field back from the head, for the length that the server
// has granted. So an owner that writes more gains nothing.
func traceSpine(head predict.State, field []byte, length float64) spine {
	line, forward := spine{head.Pos}, towards(head.Yaw)
	for end := len(field); end >= pointSize && length > 0; end -= pointSize {
		last := line[len(line)-1]
		link := decodePoint(field[end-pointSize:]).Sub(last)
		switch gap := link.Len(); {
		case gap > maxLink:
			return line
		case gap == 0 || len(line) == 1 && link.Dot(forward) > 0: // The field can be newer than the head.
		default:
			line, length = append(line, last.Add(link.Scale(min(1, length/gap)))), length-gap
		}
	}
	return line
}

// distance is from a point to the nearest part of the spine.
func (s spine) distance(to predict.Vec3) float64 {
	nearest := to.Sub(s[0]).Len()
	for i := 1; i < len(s); i++ {
		link, offset := s[i].Sub(s[i-1]), to.Sub(s[i-1])
		if square := link.Dot(link); square > 0 {
			nearest = min(nearest, offset.Sub(link.Scale(max(0, min(offset.Dot(link)/square, 1)))).Len())
		}
	}
	return nearest
}
