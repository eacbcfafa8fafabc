//go:build !amd64

package interest

import "github.com/throngnet/throng/rendezvous/internal/grid"

func (s *distanceFilter) survey(subjects []subject, notes []note, hits []grid.Hit, unseen *unseen) {
	s.surveyPortably(subjects, notes, hits, unseen)
}

func (s *distanceFilter) encircle(limit span) int { return s.encirclePortably(limit) }
