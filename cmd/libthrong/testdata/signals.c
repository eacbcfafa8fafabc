/* Plays a runtime such as .NET, which signals its own threads and needs a deep stack in
 * the handler unless it has interrupted foreign code. It then loads the library. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <time.h>

#include "throng.h"

enum { SIGNALS = 2000 };

static throng_status (*check)(throng_peer);
static atomic_int handled, on_signal_stack, on_foreign_stack, in_go, calling;
static char *stack_low;
static size_t stack_size;

static void handle(int signal, siginfo_t *info, void *context) {
    stack_t alternate;
    sigaltstack(NULL, &alternate);
    if (alternate.ss_flags & SS_ONSTACK) on_signal_stack++;
    else if ((uintptr_t)&alternate - (uintptr_t)stack_low >= stack_size) on_foreign_stack++;
    handled += signal == SIGRTMIN && info->si_signo == SIGRTMIN && context != NULL;
}

static void *work(void *unused) {
    pthread_attr_t attributes;
    pthread_getattr_np(pthread_self(), &attributes);
    pthread_attr_getstack(&attributes, (void **)&stack_low, &stack_size);
    check(7); /* This gives the thread a signal stack. */
    for (calling = 1; handled < 2 * SIGNALS;)
        if (in_go) check(7);
    return unused;
}

static void interrupt(pthread_t thread) {
    for (int i = 0; i < SIGNALS; i++) {
        int before = handled;
        pthread_kill(thread, SIGRTMIN);
        while (handled == before) nanosleep(&(struct timespec){0, 20000}, NULL);
    }
}

int main(int argc, char **argv) {
    sigaction(SIGRTMIN, &(struct sigaction){.sa_sigaction = handle, .sa_flags = SA_SIGINFO | SA_RESTART}, NULL);
    void *library = argc == 2 ? dlopen(argv[1], RTLD_NOW) : NULL;
    if (library == NULL) return puts(dlerror()), 1;
    *(void **)&check = dlsym(library, "throng_check");
    pthread_t thread;
    pthread_create(&thread, NULL, work, NULL);
    while (!calling) sched_yield();

    interrupt(thread);
    if (on_signal_stack > 0) return printf("%d signals in the host's code ran on the signal stack\n", on_signal_stack), 1;
    in_go = 1;
    interrupt(thread);
    pthread_join(thread, NULL);
    printf("in the library, %d signals ran on the signal stack, and %d on a goroutine's\n", on_signal_stack, on_foreign_stack);
    return on_signal_stack == 0 || on_foreign_stack > 0;
}
