package punch

// Short returns the usual card, which gives everyone behind another public
// address one observed IPv4 address and nothing else. It is whole if those behind
// the same address get no more. For any other card, ok is false.
func (c *CandidateSet) Short() (card [1 + size4]byte, whole, ok bool) {
	if c.size == 0 || c.data[0]&(observedIs6|hasPublic4|hasPublic6) != 0 {
		return card, false, false
	}
	card = [1 + size4]byte(c.data[:])
	card[0] &^= hasLAN
	return card, c.data[0]&hasLAN == 0, true
}
