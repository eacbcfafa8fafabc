/*
 * A whole game loop in C. The player runs in a circle, and greets and shoots at
 * the first other player it sees. It leaves when someone says "bye", or after a
 * minute.
 *
 *     go build -buildmode=c-shared -o libthrong.so ./cmd/libthrong
 *     cc -I cmd/libthrong cmd/libthrong/example/game.c -L. -lthrong -lm -Wl,-rpath,. -o game
 *     ./game 'throng://...'
 */
#define _POSIX_C_SOURCE 200809L
#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "throng.h"

#ifdef _WIN32
#include <windows.h>
static void wait_for_next_frame(void) { Sleep(16); }
#else
#include <time.h>
static void wait_for_next_frame(void) {
    struct timespec frame = {0, 16000000};
    nanosleep(&frame, NULL);
}
#endif

enum { MAX_PLAYERS = 1024, CHAT = 0 };

static throng_status check(throng_status status) {
    if (status < 0) {
        char message[512];
        throng_last_error(message, sizeof message);
        fprintf(stderr, "game: %s (%d)\n", message, (int)status);
        exit(1);
    }
    return status;
}

/* Returns 0 once it is time to leave. */
static int handle_events(throng_peer peer) {
    static char data[THRONG_MAX_MESSAGE];
    throng_event event = THRONG_INIT(throng_event);
    while (check(throng_next_event(peer, &event, data, sizeof data)) == THRONG_OK) {
        int size = (int)event.data_size;
        switch (event.kind) {
        case THRONG_EVENT_ACTION:
            printf("%016" PRIx64 " does %.*s\n", event.id, size, data);
            break;
        case THRONG_EVENT_MESSAGE:
            printf("%016" PRIx64 " says %.*s\n", event.id, size, data);
            if (size == 3 && memcmp(data, "bye", 3) == 0) return 0;
            break;
        case THRONG_EVENT_CLOSED:
            check(throng_check(peer));
            return 0;
        }
    }
    return 1;
}

static void challenge(throng_peer peer, const throng_player *rival) {
    char name[64];
    size_t size;
    if (throng_get_field(peer, rival->id, "name", name, sizeof name, &size) != THRONG_OK) size = 0;
    printf("%016" PRIx64 " \"%.*s\" is at %.0f, %.0f\n", rival->id, (int)size, name, rival->state.pos.x, rival->state.pos.y);
    check(throng_target(peer, &rival->id, 1));
    check(throng_send(peer, rival->id, CHAT, "hello", 5));
    check(throng_act(peer, rival->id, "bang", 4));
}

int main(int argc, char **argv) {
    if (argc != 2) {
        fprintf(stderr, "usage: game URL\n");
        return 2;
    }
    throng_config config = THRONG_INIT(throng_config);
    config.url = argv[1];
    throng_peer peer;
    check(throng_join(&config, 10000, &peer));
    check(throng_set_field(peer, "name", "C", 1));

    static throng_player players[MAX_PLAYERS];
    players[0].size = sizeof players[0];
    throng_self self = THRONG_INIT(throng_self);
    check(throng_get_self(peer, &self));
    throng_time start = self.now;
    int challenged = 0;

    for (double t = 0; t < 60 && handle_events(peer); wait_for_next_frame()) {
        check(throng_get_self(peer, &self));
        t = (double)(self.now - start) / 1e9;

        throng_state me = THRONG_INIT(throng_state);
        me.pos.x = 5 * cos(t);
        me.pos.y = 5 * sin(t);
        me.vel.x = -me.pos.y;
        me.vel.y = me.pos.x;
        me.yaw = atan2(me.vel.y, me.vel.x);
        check(throng_set_state(peer, &me, self.now));

        size_t count;
        check(throng_players(peer, 0, players, MAX_PLAYERS, &count));
        /* Draw players[0] to players[count - 1] here. */
        if (count > 0 && !challenged) {
            challenge(peer, &players[0]);
            challenged = 1;
        }
    }
    check(throng_close(peer));
    return 0;
}
