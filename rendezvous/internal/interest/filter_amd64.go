package interest

import (
	"golang.org/x/sys/cpu"

	"github.com/throngnet/throng/rendezvous/internal/grid"
)

func (s *distanceFilter) survey(subjects []subject, notes []note, hits []grid.Hit, unseen *unseen) {
	if cpu.X86.HasAVX2 && len(hits) > 0 {
		surveyAVX2(s, &subjects[0], &notes[0], hits, unseen)
	} else {
		s.surveyPortably(subjects, notes, hits, unseen)
	}
}

func (s *distanceFilter) encircle(limit span) int {
	if cpu.X86.HasAVX2 && len(s.spans) > 0 {
		return encircleAVX2(s, limit)
	}
	return s.encirclePortably(limit)
}

//go:noescape
func surveyAVX2(s *distanceFilter, subjects *subject, notes *note, hits []grid.Hit, unseen *unseen)

//go:noescape
func encircleAVX2(s *distanceFilter, limit span) int
