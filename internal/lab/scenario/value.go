package scenario

import (
	"fmt"
	"math"
	"regexp"
	"strconv"
	"strings"
	"time"
)

var (
	quantityPattern = regexp.MustCompile(`^([+-]?(?:\d+[.,]?\d*|[.,]\d+)(?:e[+-]?\d+)?) ?([a-z/%]*)$`)
	// "1,500" is one and a half in some countries and fifteen hundred in others.
	ambiguousPattern = regexp.MustCompile(`^[+-]?[1-9]\d{0,2},\d{3}$`)
	// A count is whole, so there its separators can only group thousands.
	groupedPattern = regexp.MustCompile(`^[1-9]\d{0,2}(?:[,. '_]\d{3})+$`)
)

// quantity splits "1,5 m" into a number and a unit.
func quantity(text string) (value float64, unit string, err error) {
	m := quantityPattern.FindStringSubmatch(text)
	if m == nil {
		return 0, "", fmt.Errorf("%q is not a number", text)
	}
	withPoint := strings.Replace(m[1], ",", ".", 1)
	if ambiguousPattern.MatchString(m[1]) {
		return 0, "", fmt.Errorf("%q is ambiguous: write %s or %s", m[1], strings.Replace(m[1], ",", "", 1), withPoint)
	}
	if value, err = strconv.ParseFloat(withPoint, 64); err != nil {
		return 0, "", fmt.Errorf("%q is too large", text)
	}
	return value, m[2], nil
}

func count(text string) (int, error) {
	digits := text
	if groupedPattern.MatchString(text) {
		digits = strings.NewReplacer(",", "", ".", "", " ", "", "'", "", "_", "").Replace(text)
	}
	v, unit, err := quantity(digits)
	if err != nil || unit != "" || v != math.Trunc(v) || v < 1 || v > MaxPlayers {
		return 0, fmt.Errorf("%q is not a whole number from 1 to %d", text, MaxPlayers)
	}
	return int(v), nil
}

func share(text string, most float64) (float64, error) {
	v, unit, err := quantity(text)
	switch {
	case err != nil:
		return 0, err
	case unit != "%" && (v != 0 || unit != ""):
		return 0, fmt.Errorf("%q is not a percentage, such as 50%%", text)
	case v < 0 || v > 100*most:
		return 0, fmt.Errorf("%q is not from 0 to %g%%", text, 100*most)
	}
	return v / 100, nil
}

// length reads metres or a share of the arena. Sign is -1 where it may be negative.
func length(text string, sign float64) (Amount, error) {
	v, unit, err := quantity(text)
	if err != nil {
		return Amount{}, err
	}
	a, most := Amount{Value: v}, float64(maxLength)
	switch unit {
	case "", "m":
	case "km":
		a.Value *= 1000
	case "%":
		a, most = Amount{Value: v / 100, Relative: true}, 1
	default:
		return Amount{}, fmt.Errorf("%q is not in m, km or %% of the arena's side", text)
	}
	if a.Value < sign*most || a.Value > most {
		return Amount{}, fmt.Errorf("%q is negative or larger than the arena can be", text)
	}
	return a, nil
}

func speed(text string) (float64, error) {
	v, unit, err := quantity(text)
	if err == nil && (unit != "" && unit != "m/s" || math.Abs(v) > maxDrift) {
		err = fmt.Errorf("%q is not a speed within ±%d m/s", text, maxDrift)
	}
	return v, err
}

var timeUnits = map[string]time.Duration{
	"ms": time.Millisecond, "s": time.Second, "sec": time.Second, "second": time.Second, "seconds": time.Second,
	"m": time.Minute, "min": time.Minute, "minute": time.Minute, "minutes": time.Minute, "h": time.Hour,
}

func duration(text string, least time.Duration) (time.Duration, error) {
	const most = 1000 * time.Hour
	d, err := time.ParseDuration(strings.ReplaceAll(text, " ", ""))
	if err != nil || !strings.ContainsAny(text, "hms") {
		v, unit, err := quantity(text)
		if err != nil {
			return 0, err
		}
		if timeUnits[unit] == 0 && (v != 0 || unit != "") {
			return 0, fmt.Errorf("%q is not a time with a unit, such as 5s or 2min", text)
		}
		d = time.Duration(min(max(v*float64(timeUnits[unit]), -1), float64(2*most)))
	}
	if d < least || d > most {
		return 0, fmt.Errorf("%q is not from %v to 1000h", text, least)
	}
	return d, nil
}

func yesNo(text string) (bool, error) {
	switch text {
	case "yes", "true", "on", "1":
		return true, nil
	case "no", "false", "off", "0":
		return false, nil
	}
	return false, fmt.Errorf("%q is neither yes nor no", text)
}
