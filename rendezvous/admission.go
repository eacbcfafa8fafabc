package rendezvous

import (
	"time"

	"github.com/throngnet/throng/internal/keys"
	"github.com/throngnet/throng/internal/secure"
	"github.com/throngnet/throng/internal/wire"
)

// AdmissionConfig says who may join, and how many.
type AdmissionConfig struct{}

func (a *AdmissionConfig) settle() error { return nil }

type admission struct{}

// ticket is what the gate keeps of a hello until its connection begins.
type ticket struct{ hello wire.Hello }

func (c *core) admit(_ time.Duration, h secure.Hello) (ticket, []byte, *secure.Refusal) {
	r := wire.NewReader(h.Payload)
	t := ticket{hello: r.Hello()}
	if r.Err() != nil {
		return t, nil, secure.Refusef(secure.CodeBadHello, "the hello is malformed")
	}
	if err := keys.CheckRoom(t.hello.Room); err != nil {
		return t, nil, secure.Refusef(secure.CodeBadHello, "%v", err)
	}
	if want := c.cfg.GameVersion; want != "" && t.hello.GameVersion != want {
		return t, nil, secure.Refusef(secure.CodeGameVersion, "the server runs game version %q, and this is %q", want, t.hello.GameVersion)
	}
	return t, wire.Welcome{}.Append(nil), nil
}

// readmit checks the limits again when the connection begins.
func (c *core) readmit(*secure.Accepted[ticket]) *secure.Refusal { return nil }

func (c *core) admitted(*session) {}
func (c *core) released(*session) {}

// expelled must remember a kicked or replaced incarnation for a while, so that its automatic reconnection is refused with the same word.
func (c *core) expelled(*Player, LeaveReason, wire.Closed) {}
