package punch

import (
	"fmt"
	"testing"

	"github.com/pion/stun/v2"
)

func TestUnknownAttributesGetError420(t *testing.T) {
	attr := func(t stun.AttrType) stun.Setter { return stun.RawAttribute{Type: t, Value: make([]byte, 4)} }
	var many []stun.Setter
	for i := range stun.AttrType(50) {
		many = append(many, attr(0x100+i))
	}
	for name, c := range map[string]struct {
		attributes []stun.Setter
		unknown    []uint16
	}{
		"optional":             {[]stun.Setter{attr(0x8123), stun.NewSoftware("x")}, nil},
		"known but unexpected": {[]stun.Setter{stun.NewUsername("x"), attr(stun.AttrChangeRequest)}, nil},
		"after the integrity":  {[]stun.Setter{stun.NewShortTermIntegrity("x"), attr(0x7001)}, nil},
		"required":             {[]stun.Setter{attr(0x7001), attr(0x8123), attr(stun.AttrPriority)}, []uint16{0x7001, 0x24}},
		"too many to list":     {many, []uint16{0x100, 0x101, 0x102, 0x103, 0x104, 0x105, 0x106, 0x107, 0x108, 0x109}},
	} {
		request := stun.MustBuild(append(append([]stun.Setter{stun.BindingRequest}, c.attributes...), stun.Fingerprint)...)
		m := &stun.Message{Raw: new(STUNServer).Answer(nil, request.Raw, home)}
		if m.Decode() != nil || stun.Fingerprint.Check(m) != nil || len(m.Raw) > 60 {
			t.Fatalf("%s: the answer is %x", name, m.Raw)
		}
		var code stun.ErrorCodeAttribute
		refused := m.Type == stun.BindingError && code.GetFrom(m) == nil && code.Code == stun.CodeUnknownAttribute
		list, _ := m.Attributes.Get(stun.AttrUnknownAttributes)
		want := ""
		for _, t := range c.unknown {
			want += fmt.Sprintf("%04x", t)
		}
		if refused != (want != "") || refused == m.Contains(stun.AttrXORMappedAddress) || fmt.Sprintf("%x", list.Value) != want {
			t.Errorf("%s: got %v with the list %x", name, m, list.Value)
		}
	}
}

func TestABadFingerprintGetsNoAnswer(t *testing.T) {
	wrong := stun.MustBuild(stun.BindingRequest, stun.Fingerprint)
	wrong.Raw[len(wrong.Raw)-1]++
	for name, m := range map[string]*stun.Message{
		"wrong":    wrong,
		"empty":    stun.MustBuild(stun.BindingRequest, stun.RawAttribute{Type: stun.AttrFingerprint}),
		"not last": stun.MustBuild(stun.BindingRequest, stun.Fingerprint, stun.NewSoftware("x")),
	} {
		if answer := new(STUNServer).Answer(nil, m.Raw, home); answer != nil {
			t.Errorf("%s: answered with %x", name, answer)
		}
	}
}
