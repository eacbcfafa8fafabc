package tiers

import (
	"fmt"
	"strings"
)

// Policy is how a sender spends its packets.
type Policy uint8

const (
	// Adaptive keeps the rates of [Target], [Close] and the floor, and sends
	// the other packets to the viewers whose picture is most visibly wrong.
	Adaptive Policy = iota
	// Ladder sends to each viewer at the rate of the tier it asks for.
	Ladder
	// Uniform sends to all viewers equally often. It is a baseline.
	Uniform
)

var policyNames = [...]string{"adaptive", "ladder", "uniform"}

// String returns "adaptive", "ladder" or "uniform".
func (p Policy) String() string {
	if int(p) >= len(policyNames) {
		return fmt.Sprintf("Policy(%d)", uint8(p))
	}
	return policyNames[p]
}

// Validate reports whether p is one of the policies.
func (p Policy) Validate() error {
	if int(p) >= len(policyNames) {
		return fmt.Errorf("policy %d is not adaptive, ladder or uniform", uint8(p))
	}
	return nil
}

// MarshalText writes the policy's name.
func (p Policy) MarshalText() ([]byte, error) {
	if err := p.Validate(); err != nil {
		return nil, err
	}
	return []byte(p.String()), nil
}

// UnmarshalText reads a policy's name, in any letter case.
func (p *Policy) UnmarshalText(text []byte) error {
	for i, name := range policyNames {
		if strings.EqualFold(strings.TrimSpace(string(text)), name) {
			*p = Policy(i)
			return nil
		}
	}
	return fmt.Errorf("policy %q is not adaptive, ladder or uniform", text)
}
