package fields

import (
	"cmp"
	"encoding/binary"
	"fmt"
	"slices"

	"github.com/throngnet/throng/internal/binread"
)

// The head of a compact change has a handle in its low bits, then a form.
const (
	maxHandles = 31 // in place of a handle, this says that a name follows

	formSameSize = 0 << 5
	formSized    = 1 << 5
	formDeleted  = 2 << 5
	formAppended = 3 << 5
	formMask     = 3 << 5

	newOwnerBit = 1 << 7
	maxOwner    = 1<<16 - 1
)

// Handles stands in for the names of fields on one ordered stream, in the manner of
// HPACK's dynamic table. Each end has one, and they change in step. The zero value is
// that of a new stream.
type Handles struct {
	table []handle
	next  int // the handle that the next new name takes

	encoded, value []byte // scratch for Expand
}

type handle struct {
	name string
	size int // of the last value
}

func (h *Handles) define(name string) int {
	i := h.next
	if h.next = (i + 1) % maxHandles; i == len(h.table) {
		h.table = append(h.table, handle{})
	}
	h.table[i] = handle{name: name}
	return i
}

// Append appends a change in the compact form. Owners are numbered, and come in rising
// order. Step is how far this change's is from the last one's, which starts at -1.
func (h *Handles) Append(dst []byte, step int, c *Change) []byte {
	head := len(dst)
	if dst = append(dst, 0); step > 0 {
		dst[head] = newOwnerBit
		dst = binary.AppendUvarint(dst, uint64(step-1))
	}
	i := slices.IndexFunc(h.table, func(e handle) bool { return e.name == c.Name })
	if i >= 0 {
		dst[head] |= byte(i)
	} else {
		dst[head] |= maxHandles
		dst, i = append(append(dst, byte(len(c.Name))), c.Name...), h.define(c.Name)
	}
	switch {
	case c.Deleted:
		dst[head] |= formDeleted
		return dst
	case c.Kept > 0:
		dst[head] |= formAppended
		dst = binary.AppendUvarint(binary.AppendUvarint(dst, uint64(c.Kept)), uint64(len(c.Value)))
	case len(c.Value) != h.table[i].size:
		dst[head] |= formSized
		dst = binary.AppendUvarint(dst, uint64(len(c.Value)))
	}
	h.table[i].size = len(c.Value)
	return append(dst, c.Value...)
}

// read takes what Append made.
func (h *Handles) read(r *binread.Reader) (step int, c Change) {
	head := r.Uint8()
	if head&newOwnerBit != 0 {
		step = 1 + int(r.Uvarint(maxOwner))
	}
	i := int(head & maxHandles)
	if i == maxHandles {
		i = h.define(string(r.Bytes(MaxName)))
	}
	if i >= len(h.table) || CheckName(h.table[i].name) != nil {
		r.Fail("a handle has no valid name")
		return 0, c
	}
	switch c.Name = h.table[i].name; head & formMask {
	case formDeleted:
		c.Deleted = true
		return step, c
	case formAppended:
		c.Kept = int(r.Uvarint(2 * MaxSize))
		fallthrough
	case formSized:
		h.table[i].size = int(r.Uvarint(2 * MaxSize))
	case formSameSize:
	}
	c.Value = r.Take(h.table[i].size)
	return step, c
}

// Owners is the sets that compact changes are about, by their numbers.
type Owners interface {
	// FieldsOf returns nil for an owner who is unknown or has no fields.
	FieldsOf(owner int) *Set
	ChangeFields(owner int, encoded []byte) error
}

// Expand reads compact changes, and gives each owner its own as a plain encoding. It
// goes on after an owner's error, so that the handles stay in step.
func (h *Handles) Expand(compact []byte, owners Owners) (err error) {
	r, owner := binread.New(compact), -1
	flush := func() {
		if len(h.encoded) > 0 && owner >= 0 {
			err = cmp.Or(err, owners.ChangeFields(owner, h.encoded))
		}
		h.encoded = h.encoded[:0]
	}
	for r.More() {
		step, c := h.read(&r)
		if r.Failed() {
			break
		}
		if step > 0 {
			flush()
			owner += step
		}
		ok := owner >= 0 && len(h.encoded) <= 2*MaxEncoded
		if ok && c.Kept > 0 {
			h.value, ok = owners.FieldsOf(owner).appendJoined(h.value[:0], &c)
			c.Value = h.value
		}
		if ok {
			h.encoded = c.Append(h.encoded)
		} else {
			err = cmp.Or(err, fmt.Errorf("%w: the change of %q has no value to extend, or no owner", ErrMalformed, c.Name))
		}
	}
	flush()
	return cmp.Or(r.Check(ErrMalformed), err)
}
