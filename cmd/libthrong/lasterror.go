package main

/*
// Each thread's message hangs on a key of the system's, and is freed with the
// thread. A _Thread_local buffer would share the little room that glibc keeps for
// Go's own, and dlopen would fail; on MinGW it would need libgcc's DLL.
#include <stdlib.h>

#ifdef _WIN32
#include <windows.h>
static DWORD key;
static void WINAPI release(void *message) { free(message); }
static int make_key(void) { return (key = FlsAlloc(release)) != FLS_OUT_OF_INDEXES; }
static void *get_message(void) { return FlsGetValue(key); }
static int set_message(void *message) { return FlsSetValue(key, message); }
#else
#include <pthread.h>
static pthread_key_t key;
static int make_key(void) { return pthread_key_create(&key, free) == 0; }
static void *get_message(void) { return pthread_getspecific(key); }
static int set_message(void *message) { return pthread_setspecific(key, message) == 0; }
#endif
*/
import "C"

import "unsafe"

var haveKey = C.make_key() != 0

// keepError relies on an exported function running on its caller's thread.
func keepError(text string) {
	if !haveKey {
		return
	}
	stale, message := C.get_message(), unsafe.Pointer(C.CString(text))
	if C.set_message(message) == 0 {
		stale = message
	}
	C.free(stale)
}

func lastError() string {
	if !haveKey {
		return "the process has no thread-local key left for libthrong's messages"
	}
	return C.GoString((*C.char)(C.get_message()))
}
