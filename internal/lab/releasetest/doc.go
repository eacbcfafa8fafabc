// Package releasetest holds the promise that programs written against a release
// keep working. Its tests build each commit in .ci/releases from git history, and
// have it play with the working tree on loopback.
package releasetest
