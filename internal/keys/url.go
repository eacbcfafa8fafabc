package keys

import (
	"errors"
	"fmt"
	"net"
	"net/netip"
	"net/url"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"
)

// MaxHosts is the most addresses in a join URL.
const MaxHosts = 32

// ErrURL is wrapped by every error of [ParseURL].
var ErrURL = errors.New("bad join URL")

// URL is a join URL: throng://HOST:PORT[,HOST:PORT...]/ROOM?key=KEY[&token=TOKEN][&web=URL...].
type URL struct {
	Hosts []string // each HOST:PORT, as net.JoinHostPort writes it
	Room  string
	Key   Public
	Token string   // an admission token, or empty
	Web   []string // WebSocket URLs of the same servers
}

// String gives the form that ParseURL reads.
func (u URL) String() string {
	s := "throng://" + strings.Join(u.Hosts, ",") + "/" + url.PathEscape(u.Room) + "?key=" + u.Key.String()
	if u.Token != "" {
		s += "&token=" + url.QueryEscape(u.Token)
	}
	for _, web := range u.Web {
		// A query may hold colons and slashes as they are, and is easier to read so.
		s += "&web=" + strings.NewReplacer("%3A", ":", "%2F", "/").Replace(url.QueryEscape(web))
	}
	return s
}

// ParseURL reads a join URL. It skips parameters that it does not know, so that
// later releases can add some.
func ParseURL(text string) (URL, error) {
	u, err := parseURL(strings.TrimSpace(text))
	if err != nil {
		return URL{}, fmt.Errorf("%w: %w", ErrURL, err)
	}
	return u, nil
}

// parseURL splits the text itself, because net/url cannot read a list of hosts.
func parseURL(text string) (u URL, err error) {
	const form = "throng://HOST:PORT/ROOM?key=KEY"
	if text == "" {
		return u, errors.New("it is empty; the server prints one of the form " + form)
	}
	scheme, rest, ok := strings.Cut(text, "://")
	if !ok || !strings.EqualFold(scheme, "throng") {
		return u, errors.New("it does not start with throng://; the form is " + form)
	}
	rest, _, _ = strings.Cut(rest, "#")
	rest, query, _ := strings.Cut(rest, "?")
	hosts, room, _ := strings.Cut(rest, "/")
	for h := range strings.SplitSeq(hosts, ",") {
		h = strings.TrimSpace(h)
		if err := CheckHostPort(h); err != nil {
			return u, err
		}
		u.Hosts = append(u.Hosts, h)
	}
	if len(u.Hosts) > MaxHosts {
		return u, fmt.Errorf("it names %d hosts, and the most is %d", len(u.Hosts), MaxHosts)
	}
	if u.Room, err = url.PathUnescape(strings.TrimSuffix(room, "/")); err != nil {
		return u, fmt.Errorf("room: %w", err)
	}
	if u.Room, err = SpellRoom(u.Room); err != nil {
		return u, err
	}
	params, err := url.ParseQuery(query)
	if err != nil {
		return u, err
	}
	for _, name := range []string{"key", "token"} {
		if len(params[name]) > 1 {
			return u, fmt.Errorf("it gives %s= more than once", name)
		}
	}
	if !params.Has("key") {
		return u, errors.New("it has no ?key=, the server's public key")
	}
	if u.Token = params.Get("token"); len(u.Token) > MaxToken {
		return u, fmt.Errorf("the token has %d characters, and the most is %d", len(u.Token), MaxToken)
	}
	for _, web := range params["web"] {
		// One that this release cannot use is skipped, as an unknown parameter is.
		if CheckWebURL(web) == nil && len(u.Web) < MaxHosts {
			u.Web = append(u.Web, web)
		}
	}
	u.Key, err = ParsePublic(params.Get("key"))
	return u, err
}

// CheckHostPort says what keeps hostport from being an address to send to.
func CheckHostPort(hostport string) error {
	if hostport == "" {
		return errors.New("a host is missing")
	}
	name, port, err := net.SplitHostPort(hostport)
	if err != nil {
		return fmt.Errorf("%w; the form is HOST:PORT or [IPV6]:PORT", err)
	}
	if n, err := strconv.ParseUint(port, 10, 16); err != nil || n == 0 {
		return fmt.Errorf("the port of %q is not a number from 1 to 65535", hostport)
	}
	if _, err := netip.ParseAddr(name); err == nil {
		return nil
	}
	foreign := func(r rune) bool {
		return r >= utf8.RuneSelf || !unicode.IsLetter(r) && !unicode.IsDigit(r) && !strings.ContainsRune("-._", r)
	}
	if name == "" || len(name) > 254 || strings.ContainsFunc(name, foreign) {
		return fmt.Errorf("the host of %q is neither an IP address nor a DNS name", hostport)
	}
	return nil
}

// MaxWebURL is the most bytes of a WebSocket's URL.
const MaxWebURL = 256

// CheckWebURL says what keeps text from being the URL of a WebSocket.
func CheckWebURL(text string) error {
	if u, err := url.Parse(text); err != nil || u.Scheme != "ws" && u.Scheme != "wss" || u.Hostname() == "" || len(text) > MaxWebURL {
		return fmt.Errorf("%q is not a ws:// or wss:// URL of at most %d bytes", text, MaxWebURL)
	}
	return nil
}
