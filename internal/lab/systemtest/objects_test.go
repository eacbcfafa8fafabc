package systemtest

import (
	"fmt"
	"maps"

	"github.com/throngnet/throng/peer"
)

// objects is the world of a game that learns of it only by events.
type objects struct {
	inView, entities, onRoster map[peer.ID]bool

	// fields are copied when their owner enters, and when an event names them.
	fields map[peer.ID]map[string]string
}

func newObjects() objects {
	return objects{
		inView: map[peer.ID]bool{}, entities: map[peer.ID]bool{}, onRoster: map[peer.ID]bool{},
		fields: map[peer.ID]map[string]string{},
	}
}

func (p *player) fieldsOf(id peer.ID) map[string]string {
	all := map[string]string{}
	for _, f := range p.Fields(nil, id) {
		all[f.Name] = string(f.Value)
	}
	return all
}

// follow applies an event, and returns an error if it contradicts those before it.
func (p *player) follow(e peer.Event) error {
	shown := p.inView
	if e.ID.IsEntity() {
		shown = p.entities
	}
	if e.Kind == peer.EventEntered && shown[e.ID] || e.Kind == peer.EventExited && !shown[e.ID] || e.Kind == peer.EventJoined && p.onRoster[e.ID] {
		return fmt.Errorf("%v %v twice running", e.ID, e.Kind)
	}
	switch e.Kind {
	case peer.EventEntered:
		shown[e.ID], p.fields[e.ID] = true, p.fieldsOf(e.ID)
	case peer.EventJoined:
		p.onRoster[e.ID] = true
	case peer.EventLeft:
		delete(p.onRoster, e.ID)
		fallthrough
	case peer.EventExited:
		delete(shown, e.ID)
		delete(p.fields, e.ID)
	case peer.EventField:
		if e.ID == 0 || e.ID == p.ID() {
			break
		}
		if !shown[e.ID] {
			return fmt.Errorf("the field %s of %v changed, but that is not in view", e.Name, e.ID)
		}
		if value, ok := p.Field(e.ID, e.Name); ok {
			p.fields[e.ID][e.Name] = string(value)
		} else {
			delete(p.fields[e.ID], e.Name)
		}
	}
	return nil
}

// staleFields names a field whose change raised no event.
func (p *player) staleFields() error {
	for id, copied := range p.fields {
		if held := p.fieldsOf(id); !maps.Equal(copied, held) {
			return fmt.Errorf("has by its events the fields %q of %v, but they are %q", copied, id, held)
		}
	}
	return nil
}
