package udp

import "syscall"

type handle = syscall.Handle
