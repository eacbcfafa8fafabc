package trace

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"unicode"

	"github.com/throngnet/throng/predict"
)

// Format is the axes and units of a trace. The zero value names none, and what is
// not named is z up, seconds, metres and degrees.
type Format struct {
	words [aspects]string
}

// aspect is one thing that a format can say about a trace.
type aspect int

const (
	axesAspect aspect = iota
	timeAspect
	lengthAspect
	angleAspect
	pitchAspect
	aspects
)

var axesByName = map[string]predict.Axes{
	"z-up": predict.ZUp, "source": predict.ZUp, "quake": predict.ZUp,
	"z-up-left": predict.ZUpLeft, "unreal": predict.ZUpLeft,
	"y-up": predict.YUp, "godot": predict.YUp,
	"y-up-left": predict.YUpLeft, "unity": predict.YUpLeft,
	"screen": predict.Screen,
}

const pitchDown = "pitch-down"

var spacedWords = strings.NewReplacer("y up", "y-up", "z up", "z-up", "up left", "up-left", "pitch down", pitchDown, "_", "-")

// ParseFormat reads a list of words such as "unity, cm, ms", in any order.
func ParseFormat(text string) (Format, error) {
	var f Format
	text = spacedWords.Replace(strings.ToLower(unitSigns.Replace(text)))
	for word := range strings.FieldsFuncSeq(text, func(r rune) bool { return unicode.IsSpace(r) || strings.ContainsRune(separators+`"`, r) }) {
		a, ok := aspectOf(word)
		if !ok {
			return Format{}, fmt.Errorf("%.40q names neither axes (%s) nor a unit (such as ms, cm, in or rad)",
				word, strings.Join(slices.Sorted(maps.Keys(axesByName)), ", "))
		}
		if f.disagrees(a, word) {
			return Format{}, fmt.Errorf("%q contradicts %q", word, f.words[a])
		}
		f.words[a] = word
	}
	return f, nil
}

func aspectOf(word string) (aspect, bool) {
	_, isAxes := axesByName[word]
	i := slices.Index([]bool{isAxes, timeUnits[word] != 0, lengthUnits[word] != 0, angleUnits[word] != 0, word == pitchDown}, true)
	return aspect(i), i >= 0
}

// disagrees reports whether f has a word for the aspect that means something else.
func (f *Format) disagrees(a aspect, word string) bool {
	own := f.words[a]
	return own != "" && (axesByName[own] != axesByName[word] ||
		timeUnits[own] != timeUnits[word] || lengthUnits[own] != lengthUnits[word] || angleUnits[own] != angleUnits[word])
}

// adopt takes from other what f does not say, and warns of what it says otherwise.
func (f *Format) adopt(other Format, w *warnings) {
	for a, word := range other.words {
		switch {
		case word == "":
		case f.disagrees(aspect(a), word):
			w.add("%q is ignored, since the file says %q", word, f.words[a])
		default:
			f.words[a] = word
		}
	}
}

func (f *Format) named(a aspect) bool { return f.words[a] != "" }

func (f *Format) space() predict.Space { return predict.Space{Axes: axesByName[f.words[axesAspect]]} }

// ground gives the columns of the ground plane, which a trace must have, and that of height.
func (f *Format) ground() (across, along, up column) {
	if axes := f.space().Axes; axes == predict.YUp || axes == predict.YUpLeft {
		return colX, colZ, colY
	}
	return colX, colY, colZ
}

// declaredFormat reads lines such as "# format: unity, ms" from above the header.
// Anything may stand there, so a line that cannot be understood is no error.
func declaredFormat(lines []string, w *warnings) (f Format) {
	for i, line := range lines {
		at := strings.IndexAny(line, ":=")
		if at < 0 || !slices.Contains([]string{"format", "axes", "units"}, strings.ToLower(strings.Trim(line[:at], "#\" \t"))) {
			continue
		}
		declared, err := ParseFormat(line[at+1:])
		if err != nil {
			w.add("line %d is ignored: %v", i+1, err)
		}
		f.adopt(declared, w)
	}
	return f
}

type warnings []string

func (w *warnings) add(format string, args ...any) {
	if text := fmt.Sprintf(format, args...); !slices.Contains(*w, text) {
		*w = append(*w, text)
	}
}
