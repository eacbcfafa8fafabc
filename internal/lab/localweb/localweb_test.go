package localweb

import (
	"errors"
	"net/http"
	"net/http/httptest"
	"testing"
)

var accept = http.HandlerFunc(func(http.ResponseWriter, *http.Request) {})

func TestGuard(t *testing.T) {
	for _, c := range []struct {
		host, origin, site, mode string
		want                     int
	}{
		{"127.0.0.1:80", "", "", "", 200},
		{"localhost:81", "http://localhost:81", "same-origin", "websocket", 200},
		{"[::1]:81", "", "cross-site", "navigate", 200},
		{"other.test:81", "http://other.test:81", "same-origin", "", 403},
		{"localhost.other.test", "", "", "", 403},
		{"127.0.0.1:81", "http://127.0.0.1:82", "", "", 403},
		{"127.0.0.1:81", "null", "", "", 403},
		{"127.0.0.1:81", "", "cross-site", "no-cors", 403},
	} {
		r, w := httptest.NewRequest(http.MethodGet, "/", nil), httptest.NewRecorder()
		r.Host = c.host
		r.Header.Set("Origin", c.origin)
		r.Header.Set("Sec-Fetch-Site", c.site)
		r.Header.Set("Sec-Fetch-Mode", c.mode)
		if Guard(accept).ServeHTTP(w, r); w.Code != c.want {
			t.Errorf("%+v: got %d", c, w.Code)
		}
	}
}

func TestListensOnLoopbackOnly(t *testing.T) {
	if _, err := Listen("0.0.0.0:0", accept); !errors.Is(err, ErrNotLoopback) {
		t.Errorf("got %v", err)
	}
	s, err := Listen("", accept)
	if err != nil {
		t.Fatal(err)
	}
	defer s.Close()
	resp, err := http.Get(s.URL())
	if err != nil {
		t.Fatal(err)
	}
	defer resp.Body.Close()
	if resp.StatusCode != http.StatusOK || resp.Header.Get("Content-Security-Policy") == "" {
		t.Errorf("got %s with %v", resp.Status, resp.Header)
	}
}
