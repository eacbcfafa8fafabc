package punch

import "encoding/binary"

// ProofSize is the length of an encoded Proof.
const ProofSize = 16

// Proof is the record that validates an address: a random challenge, the echo
// of one, or both. Zero is none. Its size is fixed, so that an answer is no
// larger than the question.
type Proof struct{ Challenge, Echo uint64 }

// IsZero reports whether there is no record to send.
func (p Proof) IsZero() bool { return p == Proof{} }

// Append encodes p.
func (p Proof) Append(dst []byte) []byte {
	return binary.BigEndian.AppendUint64(binary.BigEndian.AppendUint64(dst, p.Challenge), p.Echo)
}

// ParseProof decodes what Append wrote. Bytes that follow are ignored.
func ParseProof(b []byte) (Proof, error) {
	if len(b) < ProofSize {
		return Proof{}, ErrMalformed
	}
	return Proof{binary.BigEndian.Uint64(b), binary.BigEndian.Uint64(b[8:])}, nil
}
