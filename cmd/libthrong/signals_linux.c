//go:build amd64 || arm64

/*
 * Keeps .NET's garbage collector working in a process that has loaded Go.
 *
 * .NET stops a thread by sending it SIGRTMIN, and the handler needs a deep stack. Go adds
 * SA_ONSTACK to that handler as it loads, which moves it to a signal stack of a few pages,
 * and the process crashes (dotnet/runtime 127320, golang/go 78883). Taking the flag off
 * again is not safe either: a signal may arrive just as its thread has entered Go, and
 * would overrun a goroutine's stack, which is smaller still.
 *
 * So the signal is first taken on the signal stack. If it interrupted this library, the
 * host's handler runs there, and returns at once since the code is not the host's.
 * Otherwise it is raised again as a spare signal without SA_ONSTACK. The kernel delivers
 * that before the thread's next instruction, with the same registers, on its own stack.
 */
#define _GNU_SOURCE
#include <errno.h>
#include <link.h>
#include <pthread.h>
#include <signal.h>
#include <stdint.h>
#include <ucontext.h>
#include <unistd.h>

static struct sigaction host;
static int spare;
static uintptr_t code_start, code_size;

static int in_library(uintptr_t address) { return address - code_start < code_size; }

static void run_host_handler(int signal, siginfo_t *info, void *context) {
    (void)signal;
    info->si_signo = SIGRTMIN;
    host.sa_sigaction(SIGRTMIN, info, context);
}

static void choose_stack(int signal, siginfo_t *info, void *context) {
    const ucontext_t *interrupted = context;
#ifdef __x86_64__
    uintptr_t pc = (uintptr_t)interrupted->uc_mcontext.gregs[REG_RIP];
#else
    uintptr_t pc = (uintptr_t)interrupted->uc_mcontext.pc;
#endif
    int saved_errno = errno;
    /* Only a signal from one thread to another looks the same when it is raised again. */
    int movable = info->si_code == SI_TKILL && info->si_pid == getpid() && !sigismember(&interrupted->uc_sigmask, spare);
    if (!movable || in_library(pc) || pthread_kill(pthread_self(), spare) != 0) run_host_handler(signal, info, context);
    errno = saved_errno;
}

static int find_own_code(struct dl_phdr_info *object, size_t size, void *unused) {
    (void)size, (void)unused;
    for (int i = 0; i < object->dlpi_phnum; i++) {
        code_start = object->dlpi_addr + object->dlpi_phdr[i].p_vaddr;
        code_size = object->dlpi_phdr[i].p_memsz;
        if (object->dlpi_phdr[i].p_type == PT_LOAD && in_library((uintptr_t)choose_stack)) return 1;
    }
    return 0;
}

static int has_handler(const struct sigaction *action) { return action->sa_handler != SIG_DFL && action->sa_handler != SIG_IGN; }

/* Other libraries take real-time signals from the bottom up, and Valgrind takes the last. */
static int find_spare_signal(void) {
    for (int signal = SIGRTMAX - 1; signal > SIGRTMIN; signal--) {
        struct sigaction action;
        if (sigaction(signal, NULL, &action) == 0 && action.sa_handler == SIG_DFL) return signal;
    }
    return 0;
}

/* This runs straight after Go's own constructor, which is linked first. */
__attribute__((constructor)) static void protect_host_handler(void) {
    if (sigaction(SIGRTMIN, NULL, &host) != 0 || !has_handler(&host) || !(host.sa_flags & SA_SIGINFO)) return;
    if ((spare = find_spare_signal()) == 0 || !dl_iterate_phdr(find_own_code, NULL)) return;

    struct sigaction action = host;
    sigaddset(&action.sa_mask, SIGRTMIN);
    sigaddset(&action.sa_mask, spare);
    action.sa_sigaction = run_host_handler;
    action.sa_flags &= ~SA_ONSTACK;
    if (sigaction(spare, &action, NULL) != 0) return;
    action.sa_sigaction = choose_stack;
    action.sa_flags |= SA_ONSTACK;
    sigaction(SIGRTMIN, &action, NULL);
}
