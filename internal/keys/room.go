package keys

import (
	"cmp"
	"errors"
	"fmt"
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/unicode/norm"
)

// MaxRoom is the most bytes in a room's name.
const MaxRoom = 64

// NormalRoom returns the name by which a server knows a room, however it was
// spelled: in Unicode's form NFC, without white space around it.
func NormalRoom(spelling string) string {
	trimmed := strings.TrimSpace(spelling)
	normal := norm.NFC.String(trimmed)
	if len(normal) > MaxRoom && len(trimmed) <= MaxRoom {
		return trimmed // NFC lengthens a few letters, and a name that fits must stay usable
	}
	return normal
}

// SpellRoom returns the spelling of a room to put in a hello or a token, or what
// keeps it from naming one. That is the given spelling wherever it can be sent,
// because a server of the first release compares names byte for byte.
func SpellRoom(spelling string) (string, error) {
	normal := NormalRoom(spelling)
	asGiven := CheckRoom(spelling)
	if err := CheckRoom(normal); err != nil {
		return "", cmp.Or(asGiven, err)
	}
	if asGiven == nil {
		return spelling, nil
	}
	return normal, nil
}

// CheckRoom says what keeps name from being a room's.
func CheckRoom(name string) error {
	switch {
	case name == "":
		return errors.New("the room has no name")
	case len(name) > MaxRoom:
		return fmt.Errorf("the room's name has %d bytes, and the most is %d", len(name), MaxRoom)
	case !utf8.ValidString(name) || strings.ContainsFunc(name, unicode.IsControl):
		return fmt.Errorf("the room's name %q is not printable UTF-8", name)
	}
	return nil
}
