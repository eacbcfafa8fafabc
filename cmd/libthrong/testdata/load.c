/* Loads the library while running, as engines and C# do, and calls it from a
 * thread that then ends. */
#include <dlfcn.h>
#include <pthread.h>
#include <stdio.h>
#include <string.h>

#include "throng.h"

static throng_status (*check)(throng_peer);
static size_t (*last_error)(char *, size_t);
static char message[100];

static void *fail(void *unused) {
    check(7);
    last_error(message, sizeof message);
    return unused;
}

int main(int argc, char **argv) {
    void *library = argc == 2 ? dlopen(argv[1], RTLD_NOW) : NULL;
    if (library == NULL) {
        puts(dlerror());
        return 1;
    }
    *(void **)&check = dlsym(library, "throng_check");
    *(void **)&last_error = dlsym(library, "throng_last_error");
    pthread_t thread;
    pthread_create(&thread, NULL, fail, NULL);
    pthread_join(thread, NULL);
    puts(message);
    return strstr(message, "handle 7") == NULL || last_error(NULL, 0) != 0;
}
