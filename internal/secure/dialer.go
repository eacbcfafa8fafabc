package secure

import (
	"encoding/binary"
	"fmt"
	"io"
	"strings"
	"time"
	"unicode"

	"github.com/flynn/noise"

	"github.com/throngnet/throng/internal/host"
	"github.com/throngnet/throng/internal/keys"
)

const (
	firstRetry = 200 * time.Millisecond
	lastRetry  = time.Second
)

// DialConfig is what one attempt on one address needs.
type DialConfig struct {
	Identity *keys.Identity
	Server   keys.Public
	Versions Versions
	Hello    []byte // at most MaxHandshakePayload bytes, for the server's Admit
	Rand     io.Reader
}

// Welcome is the result of a dial. The server takes the connection on the first
// packet that Session seals, which should follow at once.
type Welcome struct {
	Session *Session
	Payload []byte
}

// Dialer is the client's side of one handshake. It retries for ever: the caller
// decides when to give up. It does no costly work until a cookie has come, so
// knocking on several addresses at once, with a Dialer each, is cheap.
type Dialer struct {
	cfg       DialConfig
	nonce     nonce
	datagram  []byte // the knock, then the hello; nil at the end
	handshake *noise.HandshakeState
	due, wait time.Duration
}

// NewDialer returns a Dialer whose first datagram is due at once.
func NewDialer(cfg DialConfig) (*Dialer, error) {
	if len(cfg.Hello) > MaxHandshakePayload {
		return nil, fmt.Errorf("the hello has %d bytes, and the most is %d", len(cfg.Hello), MaxHandshakePayload)
	}
	d := &Dialer{cfg: cfg, wait: firstRetry}
	if _, err := io.ReadFull(cfg.Rand, d.nonce[:]); err != nil {
		return nil, fmt.Errorf("drawing a nonce: %w", err)
	}
	d.datagram = appendPrefix(make([]byte, 0, knockSize), typeKnock, d.nonce, cfg.Versions)[:knockSize]
	return d, nil
}

// Route returns what [RouteOf] gives for the answers to this dial.
func (d *Dialer) Route() Route { return Route(binary.BigEndian.Uint64(d.nonce[:])) | dialBit }

// Answered reports whether a server with the right key has been heard.
func (d *Dialer) Answered() bool { return d.handshake != nil }

// Datagram returns what to send when Due has come. The caller must not change it.
func (d *Dialer) Datagram() []byte { return d.datagram }

// Due returns when Datagram should be sent: zero for at once, host.Never after the end.
func (d *Dialer) Due() time.Duration { return d.due }

// Sent says that Datagram left at now, and sets the time of the retry.
func (d *Dialer) Sent(now time.Duration) {
	if d.datagram == nil {
		return
	}
	// The nonce supplies jitter, so that clients who lost their server together do not retry
	// together.
	d.due = now + d.wait + d.wait*time.Duration(d.nonce[7])/1024
	d.wait = min(d.wait*3/2, lastRetry)
}

// Receive takes a datagram from the server, and does not change it. It returns a
// Welcome; or a *Refusal, which ends the dial; or another error, for a datagram
// that it dropped; or nothing, when there is a new Datagram to send.
func (d *Dialer) Receive(datagram []byte) (*Welcome, error) {
	if len(datagram) < cookieDatagramSize || len(datagram) > host.MaxDatagram {
		return nil, ErrMalformed
	}
	n, versions := readPrefix(datagram)
	switch {
	case n != d.nonce || d.datagram == nil:
		return nil, ErrUnknown
	case datagram[0] == typeCookie:
		return nil, d.handleCookie(datagram, versions)
	case datagram[0] == typeAnswer && d.handshake != nil && len(datagram) >= minAnswerSize:
		return d.handleAnswer(datagram)
	}
	return nil, ErrMalformed
}

// handleCookie trusts a cookie although it is not authenticated, because it quotes the
// nonce, which an attacker off the path cannot know.
func (d *Dialer) handleCookie(datagram []byte, versions Versions) error {
	if [fingerprintSize]byte(datagram[prefixSize:]) != fingerprint(d.cfg.Server) {
		return d.end(Refusef(CodeWrongKey, "the server's key is not the one in the join URL"))
	}
	if _, ok := d.cfg.Versions.Common(versions); !ok {
		return d.end(Refusef(CodeVersion, "the server speaks protocol version %v, and this client %v", versions, d.cfg.Versions))
	}
	cookie := [cookieSize]byte(datagram[prefixSize+fingerprintSize:])
	if d.handshake != nil {
		if cookie == [cookieSize]byte(d.datagram[prefixSize:]) {
			return ErrReplayed
		}
		// The old cookie expired, or our address changed. The new hello waits for the next retry,
		// so that a server that rejects every cookie cannot cause a packet storm.
		copy(d.datagram[prefixSize:], cookie[:])
		return nil
	}
	hello := appendPrefix(make([]byte, 0, minHelloSize+len(d.cfg.Hello)), typeHello, d.nonce, d.cfg.Versions)
	handshake, err := newHandshake(d.cfg.Identity.Static(), d.cfg.Server[:], hello, d.cfg.Rand)
	if err == nil {
		hello, _, _, err = handshake.WriteMessage(append(hello, cookie[:]...), d.cfg.Hello)
	}
	if err != nil {
		return d.end(Refusef(CodeWrongKey, "cannot use the key in the join URL: %v", err))
	}
	d.handshake, d.datagram, d.due, d.wait = handshake, hello, 0, firstRetry
	return nil
}

func (d *Dialer) handleAnswer(datagram []byte) (*Welcome, error) {
	plain, up, down, err := d.handshake.ReadMessage(nil, datagram[prefixSize:])
	if err != nil {
		return nil, ErrForged
	}
	code, version, id := Code(plain[0]), Version(plain[1]), ConnID(binary.BigEndian.Uint32(plain[2:]))
	if code != 0 {
		return nil, d.end(&Refusal{Code: code, Text: printable(plain[resultSize:])})
	}
	if _, ok := d.cfg.Versions.Common(Versions{version, version}); !ok {
		return nil, d.end(Refusef(CodeVersion, "the server chose protocol version %d, and this client speaks %v", version, d.cfg.Versions))
	}
	session := newSession(id, version, up.UnsafeKey(), down.UnsafeKey())
	session.sentTags = new([32]uint64)
	return &Welcome{Session: session, Payload: plain[resultSize:]}, d.end(nil)
}

func (d *Dialer) end(err error) error {
	d.datagram, d.due = nil, host.Never
	return err
}

// printable removes control characters, which could drive the player's terminal.
func printable(text []byte) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsControl(r) {
			return ' '
		}
		return r
	}, string(text))
}
