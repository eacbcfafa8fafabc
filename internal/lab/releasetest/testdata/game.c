/* A game of two players that calls every function of a release's throng.h. The
 * server's part is hostGame in library_test.go. It checks statuses and values,
 * but not the wording of errors, which is free to change. */
#define _POSIX_C_SOURCE 200809L
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "throng.h"

static char text[THRONG_MAX_MESSAGE];

static void expect(int holds, int line, const char *what) {
    if (holds) return;
    throng_last_error(text, sizeof text);
    fprintf(stderr, "game.c:%d: not true: %s\nthe last error was: %s\n", line, what, text);
    exit(1);
}

#define EXPECT(x) expect(x, __LINE__, #x)
#define CALL(x) EXPECT((x) == THRONG_OK)
#define AWAIT(x)                                          \
    for (time_t end = time(NULL) + 40; !(x);) {           \
        expect(time(NULL) < end, __LINE__, #x);           \
        nanosleep(&(struct timespec){0, 50000000}, NULL); \
    }

/* A struct and the bytes after it, which a library whose struct has grown must leave. */
#define FENCE 0x5a5a5a5a5a5a5a5a
#define FENCED(type, name) struct { type v; uint64_t fence; } name = {THRONG_INIT(type), FENCE}

static throng_peer ann, bob;
static throng_id ann_id, bob_id;
static throng_event event;

static throng_self self(throng_peer peer) {
    FENCED(throng_self, s);
    CALL(throng_get_self(peer, &s.v));
    EXPECT(s.fence == FENCE);
    return s.v;
}

/* Reads events up to one of a kind, with this data. */
static int heard(throng_peer peer, int kind, throng_id id, const char *data) {
    FENCED(throng_event, e);
    while (throng_next_event(peer, &e.v, text, sizeof text) == THRONG_OK) {
        EXPECT(e.fence == FENCE);
        event = e.v;
        if (event.kind == kind && event.id == id && event.data_size == strlen(data) && !memcmp(text, data, event.data_size)) return 1;
    }
    return 0;
}

static int field_is(throng_id id, const char *name, const char *value) {
    size_t size;
    return throng_get_field(bob, id, name, text, sizeof text, &size) == THRONG_OK && size == strlen(value) && !memcmp(text, value, size);
}

static int at(throng_state s, double x, double y, double z) {
    return fabs(s.pos.x - x) + fabs(s.pos.y - y) + fabs(s.pos.z - z) < 0.1;
}

/* Ann uses centimetres, and Bob metres. */
static void join(const char *url) {
    throng_config config = THRONG_INIT(throng_config);
    EXPECT(throng_version(text, sizeof text) > 0);
    EXPECT(throng_join(&config, 0, &ann) == THRONG_ERR_ARGUMENT && throng_last_error(NULL, 0) > 0);
    config.url = url, config.listen = "127.0.0.1:0";
    CALL(throng_join_start(&config, 0, &bob));
    AWAIT(throng_check(bob) == THRONG_OK);
    config.unit = 0.01, config.budget_packets = 100;
    CALL(throng_join(&config, 40000, &ann));
    ann_id = self(ann).id, bob_id = self(bob).id;
}

static void move(void) {
    throng_state state = THRONG_INIT(throng_state);
    CALL(throng_set_state(bob, &state, 0));
    state.pos = (throng_vec3){100, 200, 300}, state.yaw = 1, state.pitch = -0.5;
    state.flags = 6, state.extra_size = 1, state.extra[0] = 42;
    CALL(throng_set_state(ann, &state, self(ann).now));

    FENCED(throng_player, p);
    AWAIT(throng_get_player(bob, ann_id, &p.v) == THRONG_OK && p.v.path == THRONG_PATH_DIRECT && p.v.state.extra_size == 1);
    EXPECT(at(p.v.state, 1, 2, 3) && fabs(p.v.state.yaw - 1) < 0.05 && fabs(p.v.state.pitch + 0.5) < 0.05);
    EXPECT(p.v.state.flags == 6 && p.v.state.extra[0] == 42 && p.v.updates > 0 && p.fence == FENCE);
    AWAIT(throng_drawn_at(bob, ann_id, self(bob).now, &state) == THRONG_OK && at(state, 1, 2, 3));

    size_t count;
    state.pos = (throng_vec3){800, 0, 0};
    CALL(throng_teleport(ann, &state));
    AWAIT(throng_players(bob, 0, &p.v, 1, &count) == THRONG_OK && count == 1 && at(p.v.state, 8, 0, 0));
    EXPECT(p.v.id == ann_id && p.fence == FENCE && throng_players(bob, 0, NULL, 0, &count) == THRONG_ERR_BUFFER);
    state.yaw = NAN;
    EXPECT(throng_set_state(ann, &state, 0) == THRONG_ERR_STATE);
}

static void talk(void) {
    CALL(throng_send(ann, bob_id, 5, "hi", 2));
    AWAIT(heard(bob, THRONG_EVENT_MESSAGE, ann_id, "hi"));
    EXPECT(event.channel == 5);
    AWAIT((throng_act(ann, bob_id, "jab", 3), heard(bob, THRONG_EVENT_ACTION, ann_id, "jab")));
    AWAIT((throng_act_around(ann, 9000, "roar", 4), heard(bob, THRONG_EVENT_ACTION, ann_id, "roar")));
    EXPECT(throng_act(ann, bob_id, text, THRONG_MAX_ACTION + 1) == THRONG_ERR_TOO_LARGE);

    size_t count;
    FENCED(throng_field, f);
    CALL(throng_set_field(ann, "hat", "red", 3));
    AWAIT(heard(bob, THRONG_EVENT_FIELD, ann_id, ""));
    EXPECT(!strcmp(event.name, "hat") && field_is(ann_id, "hat", "red"));
    CALL(throng_fields(bob, ann_id, &f.v, 1, &count));
    EXPECT(count == 1 && !strcmp(f.v.name, "hat") && f.v.value_size == 3 && f.fence == FENCE);
    CALL(throng_delete_field(ann, "hat"));
    AWAIT(throng_get_field(bob, ann_id, "hat", NULL, 0, &count) == THRONG_NONE);
    EXPECT(throng_set_field(ann, "health", "1", 1) == THRONG_ERR_READ_ONLY);
}

static void obey(void) {
    CALL(throng_send_to_server(bob, 0, "begin", 5));
    AWAIT(heard(bob, THRONG_EVENT_TELEPORTED, bob_id, ""));
    EXPECT(at(event.state, 0, 20, 0));
    CALL(throng_set_state(bob, &event.state, 0));
    AWAIT(self(bob).team == 3 && field_is(0, "map", "dunes"));

    size_t count;
    FENCED(throng_entity, e);
    AWAIT(throng_entities(bob, 0, &e.v, 1, &count) == THRONG_OK && count == 1);
    CALL(throng_get_entity(bob, e.v.id, &e.v));
    EXPECT(THRONG_IS_ENTITY(e.v.id) && e.v.kind == 7 && at(e.v.state, 2, 0, 0) && e.fence == FENCE);
    AWAIT(field_is(e.v.id, "hp", "9"));

    /* The second element shows that the library steps by our size, and not its own. */
    throng_member members[2] = {THRONG_INIT(throng_member)};
    int b = bob_id > ann_id;
    AWAIT(throng_roster(ann, members, 2, &count) == THRONG_OK && count == 2 && members[b].team == 3);
    EXPECT(members[b].id == bob_id && members[!b].id == ann_id);
}

static void look(void) {
    FENCED(throng_stats, s);
    AWAIT(throng_get_stats(ann, &s.v) == THRONG_OK && s.v.connected && s.v.shown == 1 && s.v.population == 2);
    EXPECT(s.v.budget_packets <= 100 && s.v.up.bytes > s.v.up.packets && !strncmp(s.v.public_address, "127.0.0.1:", 10) && s.fence == FENCE);

    FENCED(throng_camera, camera);
    camera.v.dir.x = 1;
    CALL(throng_set_camera(bob, &camera.v));
    CALL(throng_set_camera(bob, NULL));
    CALL(throng_set_view_radius(bob, 300));
    CALL(throng_set_body_size(ann, 40));
    CALL(throng_set_weight(bob, ann_id, 4));
    CALL(throng_target(bob, &ann_id, 1));

    FENCED(throng_link, l);
    AWAIT(throng_get_link(bob, ann_id, &l.v) == THRONG_OK && l.v.tier == 0 && l.v.reason == THRONG_REASON_DIRECT);
    CALL(throng_set_blocked(bob, ann_id, 1));
    AWAIT(throng_get_link(bob, ann_id, &l.v) == THRONG_OK && l.v.path == THRONG_PATH_FEED && l.v.reason == THRONG_REASON_DISTRUSTED);
    EXPECT(l.fence == FENCE);
    CALL(throng_set_spectator(ann, 1));
    AWAIT(throng_get_link(bob, ann_id, &l.v) == THRONG_NONE);
}

static void leave(void) {
    CALL(throng_send_to_server(bob, 0, "kick me", 7));
    AWAIT(heard(bob, THRONG_EVENT_CLOSED, 0, ""));
    EXPECT(throng_check(bob) == THRONG_ERR_KICKED);
    AWAIT(heard(ann, THRONG_EVENT_LEFT, bob_id, ""));
    CALL(throng_close(ann));
    CALL(throng_close(bob));
    EXPECT(throng_check(bob) == THRONG_ERR_HANDLE);
}

int main(int argc, char **argv) {
    EXPECT(argc == 2);
    join(argv[1]);
    move();
    talk();
    obey();
    look();
    leave();
    return 0;
}
