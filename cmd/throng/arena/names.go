package arena

import (
	"cmp"
	"fmt"
	"strings"
	"unicode"

	"golang.org/x/text/unicode/norm"
)

const maxName = 16 // characters

// cleanName makes any bytes fit to show.
func cleanName(raw string) string {
	name := strings.Map(func(r rune) rune {
		switch {
		case unicode.IsSpace(r) || r == '\u2800': // the blank of Braille
			return ' '
		case !unicode.IsPrint(r) || unicode.In(r, unicode.Other_Default_Ignorable_Code_Point, unicode.Variation_Selector):
			return -1
		}
		return r
	}, norm.NFKC.String(raw))
	// A mark with nothing to sit on hardly shows.
	name = strings.TrimLeftFunc(name, func(r rune) bool { return r == ' ' || unicode.IsMark(r) })
	return cmp.Or(shorten(strings.Join(strings.Fields(name), " "), maxName), "Player")
}

func shorten(name string, length int) string {
	runes := []rune(name)
	return strings.TrimSpace(string(runes[:min(len(runes), length)]))
}

// names is those that are in use, in lower case.
type names map[string]bool

// take gives the wanted name, with a number after it if someone has it.
func (taken names) take(wanted string) string {
	wanted = cleanName(wanted)
	name := wanted
	for n := 2; taken[strings.ToLower(name)]; n++ {
		number := fmt.Sprint(" ", n)
		name = shorten(wanted, maxName-len(number)) + number
	}
	taken[strings.ToLower(name)] = true
	return name
}

func (taken names) release(name string) { delete(taken, strings.ToLower(name)) }
