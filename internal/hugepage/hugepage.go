// Package hugepage moves the Go heap onto large pages, for a process that picks
// at random through hundreds of megabytes. Under a hypervisor a TLB miss costs
// several cache misses, and Go leaves the choice to the system, which by default
// often gives large pages only on request.
package hugepage

// Advise asks that the next size bytes by which the heap grows be on large
// pages. It commits no memory, and does nothing on systems other than Linux.
func Advise(size int) { advise(size) }
