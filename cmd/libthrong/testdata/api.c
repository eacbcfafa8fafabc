/* Calls every function of throng.h, with good arguments and bad, against the server
 * of library_test.go. It is compiled as C and as C++, so it keeps to what both allow. */
#define _POSIX_C_SOURCE 200809L
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "throng.h"

#ifdef _WIN32
#include <windows.h>
static void nap(void) { Sleep(5); }
#else
#include <time.h>
static void nap(void) {
    struct timespec t = {0, 5000000};
    nanosleep(&t, NULL);
}
#endif

static char message[2048];

static int says(const char *text) {
    throng_last_error(message, sizeof message);
    return strstr(message, text) != NULL;
}

static void fail(int line, const char *what) {
    says("");
    fprintf(stderr, "api.c:%d: %s\nlast error: %s\n", line, what, message);
    exit(1);
}

#define CHECK(x) do { if (!(x)) fail(__LINE__, #x); } while (0)
#define OK(call) CHECK((call) == THRONG_OK)
#define FAILS(call, status, text) CHECK((call) == (status) && says(text))
#define SOON(x) do { for (int n_ = 0; !(x); nap()) if (++n_ > 6000) fail(__LINE__, "never: " #x); } while (0)

static const char *url;
static char data[THRONG_MAX_MESSAGE];
static throng_event event;

/* Skips events up to one of this kind, from or about this id. */
static int got(throng_peer peer, int kind, throng_id id) {
    event.size = sizeof event;
    while (throng_next_event(peer, &event, data, sizeof data) == THRONG_OK)
        if (event.kind == kind && event.id == id) return 1;
    return 0;
}

static int holds(const char *text) { return event.data_size == strlen(text) && memcmp(data, text, event.data_size) == 0; }

static throng_self self_of(throng_peer peer) {
    throng_self self = THRONG_INIT(throng_self);
    OK(throng_get_self(peer, &self));
    return self;
}

static void bad_joins(const char *silent_url) {
    throng_config config = THRONG_INIT(throng_config);
    throng_peer peer = 99;
    FAILS(throng_join(NULL, 0, &peer), THRONG_ERR_ARGUMENT, "config is NULL");
    CHECK(peer == 0);
    FAILS(throng_join(&config, 0, NULL), THRONG_ERR_ARGUMENT, "peer is NULL");
    FAILS(throng_join(&config, 0, &peer), THRONG_ERR_ARGUMENT, "URL");
    config.url = url;
    config.size = 0;
    FAILS(throng_join(&config, 0, &peer), THRONG_ERR_ARGUMENT, "config->size is 0");
    config.size = sizeof config;
    config.axes = 77;
    FAILS(throng_join(&config, 0, &peer), THRONG_ERR_ARGUMENT, "Space");
    config.axes = 0;
    config.game_version = "old";
    FAILS(throng_join(&config, 0, &peer), THRONG_ERR_GAME_VERSION, "old");
    config.record_file = ".";
    FAILS(throng_join(&config, 0, &peer), THRONG_ERR_SYSTEM, "record_file");

    config.url = silent_url;
    config.record_file = "moves.csv"; /* a failed join must leave this name free */
    FAILS(throng_join(&config, 50, &peer), THRONG_ERR_UNREACHABLE, "no answer");
    OK(throng_join_start(&config, 0, &peer));
    CHECK(throng_check(peer) == THRONG_JOINING && throng_target(peer, NULL, 0) == THRONG_JOINING);
    OK(throng_close(peer));
    FAILS(throng_close(peer), THRONG_ERR_HANDLE, "closed");
    FAILS(throng_check(0), THRONG_ERR_HANDLE, "never given out");
    OK(throng_close(0));

    char small[4];
    CHECK(throng_last_error(small, sizeof small) == strlen(message) && strlen(small) == 3);
    CHECK(throng_version(NULL, 0) > 0);
}

/* Games built with an older and a newer header than this library's. */
static void other_headers(throng_peer b, throng_id ida) {
    struct { throng_player known; uint64_t added; } newer[2];
    memset(newer, 0xff, sizeof newer);
    newer[0].known.size = sizeof newer[0];
    size_t count;
    OK(throng_players(b, 0, &newer[0].known, 2, &count));
    CHECK(count == 1 && newer[0].known.id == ida && newer[0].added == 0 && newer[1].added == UINT64_MAX);

    throng_player older;
    memset(&older, 0xff, sizeof older);
    older.size = offsetof(throng_player, updates);
    OK(throng_get_player(b, ida, &older));
    CHECK(older.id == ida && older.updates == UINT32_MAX);

    struct { throng_camera known; uint64_t added; } camera;
    memset(&camera, 0, sizeof camera);
    camera.known.size = sizeof camera;
    OK(throng_set_camera(b, &camera.known));
    camera.added = 1;
    FAILS(throng_set_camera(b, &camera.known), THRONG_ERR_ARGUMENT, "too old");
    OK(throng_set_camera(b, NULL));
}

/* a speaks Unreal's centimetres, and b the standard space. */
static void states(throng_peer a, throng_peer b, throng_id ida) {
    throng_state state = THRONG_INIT(throng_state);
    OK(throng_set_state(b, &state, 0));
    state.pos.x = 300, state.pos.y = 400, state.pos.z = 50, state.yaw = 1, state.pitch = 0.5;
    state.flags = 5, state.extra_size = 2, state.extra[1] = 9;
    OK(throng_set_state(a, &state, self_of(a).now));

    throng_player seen = THRONG_INIT(throng_player);
    SOON(throng_get_player(b, ida, &seen) == THRONG_OK && seen.path == THRONG_PATH_DIRECT && seen.team == 3);
    CHECK(seen.id == ida && seen.updates > 0 && seen.age < 10 && seen.state.size == sizeof state);
    CHECK(fabs(seen.state.pos.x - 3) + fabs(seen.state.pos.y + 4) + fabs(seen.state.pos.z - 0.5) < 0.02);
    CHECK(fabs(seen.state.yaw + 1) + fabs(seen.state.pitch - 0.5) < 0.01);
    CHECK(seen.state.flags == 5 && seen.state.extra_size == 2 && seen.state.extra[1] == 9);
    CHECK(throng_get_player(b, 12345, &seen) == THRONG_NONE);

    size_t count;
    FAILS(throng_players(b, 0, NULL, 0, &count), THRONG_ERR_BUFFER, "0 of 1");
    CHECK(count == 1);
    FAILS(throng_players(b, 0, NULL, 5, &count), THRONG_ERR_ARGUMENT, "players is NULL");
    CHECK(count == 0);
    OK(throng_players(b, self_of(b).now, &seen, 1, &count));
    other_headers(b, ida);

    throng_state drawn = THRONG_INIT(throng_state);
    SOON(throng_drawn_at(b, ida, self_of(b).now, &drawn) == THRONG_OK);
    CHECK(drawn.pos.x == seen.state.pos.x && throng_drawn_at(b, ida, 1, &drawn) == THRONG_NONE);

    throng_state seat = THRONG_INIT(throng_state), world = THRONG_INIT(throng_state);
    throng_player shown = THRONG_INIT(throng_player);
    throng_self rider = THRONG_INIT(throng_self);
    OK(throng_get_self(b, &rider));
    FAILS(throng_set_state_on(b, 12345, &seat, &world), THRONG_ERR_NO_PLAYER, "not in view");
    SOON(throng_set_state_on(b, ida, &seat, &world) == THRONG_OK && throng_get_player(a, rider.id, &shown) == THRONG_OK && shown.parent == ida);
    CHECK(throng_get_player(b, ida, &shown) == THRONG_OK && shown.parent == 0);
    OK(throng_set_state(b, &world, 0));

    state.pos.x = 900;
    OK(throng_teleport(a, &state));
    SOON(throng_get_player(b, ida, &seen) == THRONG_OK && seen.state.pos.x == 9);
    state.extra_size = 200;
    FAILS(throng_set_state(a, &state, 0), THRONG_ERR_STATE, "extra_size");
    state.extra_size = 0, state.vel.y = NAN;
    FAILS(throng_set_state(a, &state, 0), THRONG_ERR_STATE, "NaN");
}

static void talk(throng_peer a, throng_peer b, throng_id ida, throng_id idb) {
    OK(throng_send(a, idb, 2, "hello", 5));
    event.size = sizeof event;
    SOON(throng_next_event(b, &event, data, 4) == THRONG_ERR_BUFFER);
    CHECK(event.data_size == 5 && got(b, THRONG_EVENT_MESSAGE, ida) && event.channel == 2 && holds("hello"));
    OK(throng_send_to_server(a, 1, "echo", 4));
    SOON(got(a, THRONG_EVENT_MESSAGE, 0));
    CHECK(holds("echo"));
    FAILS(throng_send(a, idb, 256, "x", 1), THRONG_ERR_ARGUMENT, "channel");
    FAILS(throng_send(a, idb, 0, NULL, 1), THRONG_ERR_ARGUMENT, "NULL");
    FAILS(throng_send(a, idb, 0, data, (size_t)-1), THRONG_ERR_ARGUMENT, "negative");
    FAILS(throng_act(a, idb, data, THRONG_MAX_ACTION + 1), THRONG_ERR_TOO_LARGE, "64");
    CHECK(throng_send(a, 12345, 0, "x", 1) != THRONG_ERR_INTERNAL);

    /* An action may be lost, so each is repeated until it shows. */
    SOON((throng_act(a, idb, "shot", 4), got(b, THRONG_EVENT_ACTION, ida) && holds("shot")));
    SOON((throng_act_around(a, 5000, "boom", 4), got(b, THRONG_EVENT_ACTION, ida) && holds("boom")));
    CHECK(event.time > 0);
    SOON((throng_cue(a, 5000, "step", 4), got(b, THRONG_EVENT_CUE, ida) && holds("step")));
    CHECK(event.cue_count >= 1 && !event.was_removed);
    SOON((throng_send_unreliable(a, idb, "voice", 5), got(b, THRONG_EVENT_UNRELIABLE, ida) && holds("voice")));
    FAILS(throng_send_unreliable(a, idb, data, THRONG_MAX_UNRELIABLE + 1), THRONG_ERR_TOO_LARGE, "1000");

    size_t size;
    OK(throng_set_field(a, "name", "Ada", 3));
    SOON(got(b, THRONG_EVENT_FIELD, ida) && strcmp(event.name, "name") == 0);
    FAILS(throng_get_field(b, ida, "name", data, 2, &size), THRONG_ERR_BUFFER, "2 of 3");
    OK(throng_get_field(b, ida, "name", data, size, &size));
    CHECK(memcmp(data, "Ada", 3) == 0);
    throng_field field = THRONG_INIT(throng_field);
    OK(throng_fields(b, ida, &field, 1, &size));
    CHECK(size == 1 && strcmp(field.name, "name") == 0 && field.value_size == 3);
    OK(throng_set_field(a, "name", NULL, 0));
    SOON(throng_get_field(b, ida, "name", NULL, 0, &size) == THRONG_OK);
    OK(throng_append_field(a, "name", "Lady ", 5, 7));
    OK(throng_append_field(a, "name", "Ada", 3, 7));
    SOON(throng_get_field(b, ida, "name", data, 7, &size) == THRONG_OK && size == 7 && memcmp(data, "ady Ada", 7) == 0);
    OK(throng_set_state_events(b, 1));
    SOON(got(b, THRONG_EVENT_STATE, ida));
    OK(throng_set_state_events(b, 0));
    OK(throng_delete_field(a, "name"));
    SOON(throng_get_field(b, ida, "name", NULL, 0, &size) == THRONG_NONE);
    FAILS(throng_set_field(a, "health", "9", 1), THRONG_ERR_READ_ONLY, "health");
}

static void views(throng_peer a, throng_peer b, throng_id ida) {
    size_t count;
    throng_entity entity = THRONG_INIT(throng_entity);
    SOON(throng_entities(b, 0, &entity, 1, &count) == THRONG_OK && count == 1);
    OK(throng_entities(b, self_of(b).now, &entity, 1, &count));
    OK(throng_get_entity(b, entity.id, &entity));
    CHECK(THRONG_IS_ENTITY(entity.id) && !THRONG_IS_ENTITY(ida) && entity.kind == 7 && entity.state.pos.x == 2 && entity.updates > 0);
    OK(throng_send(b, 0, 0, "slay", 4));
    SOON(got(b, THRONG_EVENT_EXITED, entity.id));
    CHECK(event.was_removed);

    throng_member members[2];
    members[0].size = sizeof members[0];
    SOON(throng_roster(b, members, 2, &count) == THRONG_OK && count == 2);
    CHECK((members[0].id == ida) != (members[1].id == ida) && members[1].size == sizeof members[1]);
    SOON(self_of(a).team == 3);

    throng_link link = THRONG_INIT(throng_link);
    SOON(throng_get_link(b, ida, &link) == THRONG_OK && link.reason == THRONG_REASON_DIRECT);
    CHECK(strcmp(link.reason_text, "direct") == 0 && link.hz > 0);
    throng_stats stats = THRONG_INIT(throng_stats);
    OK(throng_get_stats(a, &stats));
    CHECK(stats.shown == 1 && stats.budget_packets <= 100 && stats.up.bytes > 0 && strstr(stats.public_address, "127.0.0.1:"));
    CHECK(stats.transport == THRONG_TRANSPORT_UDP && stats.send_errors == 0 && stats.socket_reopens == 0 && stats.last_send_error[0] == 0);
    SOON(throng_next_log(a, data, sizeof data) == THRONG_OK && strstr(data, "level=INFO msg=joined"));
    FAILS(throng_next_log(a, NULL, 0), THRONG_ERR_ARGUMENT, "line");

    OK(throng_target(b, &ida, 1));
    OK(throng_set_weight(b, ida, 2));
    FAILS(throng_set_weight(b, ida, -1), THRONG_ERR_ARGUMENT, "weight");
    OK(throng_set_aim_range(a, 2500));
    FAILS(throng_set_aim_range(a, -1), THRONG_ERR_ARGUMENT, "aim range");
    OK(throng_set_body_size(a, 50));
    OK(throng_set_view_radius(b, 1000));
    FAILS(throng_set_view_radius(b, -1), THRONG_ERR_ARGUMENT, "radius");
    OK(throng_set_blocked(b, ida, 1));
    SOON(throng_get_link(b, ida, &link) == THRONG_NONE || link.path == THRONG_PATH_FEED);
    OK(throng_set_blocked(b, ida, 0));
    OK(throng_set_quick_corrections(b, 1));
    OK(throng_set_spectator(a, 1));
    SOON(throng_players(b, 0, NULL, 0, &count) == THRONG_OK);
}

static void own_identity(void) {
    char identity[THRONG_IDENTITY_SIZE];
    throng_id id;
    FAILS(throng_new_identity(identity, sizeof identity - 1), THRONG_ERR_ARGUMENT, "THRONG_IDENTITY_SIZE");
    OK(throng_new_identity(identity, sizeof identity));
    FAILS(throng_parse_identity("junk", &id, NULL, 0), THRONG_ERR_ARGUMENT, "identity");
    OK(throng_parse_identity(identity, &id, NULL, 0));

    throng_peer peer;
    throng_config config = THRONG_INIT(throng_config);
    config.url = url, config.game_version = "1";
    config.identity = identity, config.transport = THRONG_TRANSPORT_WEBSOCKET, config.quick_corrections = 1;
    FAILS(throng_join(&config, 0, &peer), THRONG_ERR_ARGUMENT, "takes no WebSockets");
    config.transport = THRONG_TRANSPORT_AUTO;
    OK(throng_join(&config, 0, &peer));
    CHECK(self_of(peer).id == id);
    OK(throng_close(peer));
}

int main(int argc, char **argv) {
    CHECK(argc == 3);
    url = argv[1];
    bad_joins(argv[2]);

    throng_peer a, b;
    throng_config config = THRONG_INIT(throng_config);
    config.url = url, config.game_version = "1", config.listen = "127.0.0.1:0";
    OK(throng_join_start(&config, 0, &b));
    config.axes = THRONG_AXES_Z_UP_LEFT, config.unit = 0.01;
    config.budget_packets = 100, config.record_file = "moves.csv";
    config.profile = "\3", config.profile_size = 1;
    config.identity_file = "identity";
    throng_id id;
    char key[THRONG_KEY_SIZE];
    FAILS(throng_load_identity(NULL, &id, NULL, 0), THRONG_ERR_ARGUMENT, "identity_file");
    FAILS(throng_load_identity("identity", NULL, key, sizeof key - 1), THRONG_ERR_ARGUMENT, "THRONG_KEY_SIZE");
    OK(throng_load_identity("identity", &id, key, sizeof key));
    OK(throng_join(&config, 0, &a));
    SOON(throng_check(b) == THRONG_OK);
    throng_id ida = self_of(a).id, idb = self_of(b).id;

    states(a, b, ida);
    talk(a, b, ida, idb);
    views(a, b, ida);

    CHECK(id == ida);
    SOON((throng_act(a, 0, "who", 3), got(a, THRONG_EVENT_MESSAGE, 0) && holds(key)));

    OK(throng_send(b, 0, 1, "kick", 4));
    SOON(got(b, THRONG_EVENT_CLOSED, 0));
    FAILS(throng_check(b), THRONG_ERR_KICKED, "as asked");
    FAILS(throng_act(b, 0, "late", 4), THRONG_ERR_CLOSED, "as asked");
    OK(throng_close(b));
    OK(throng_close(a));
    own_identity();
    return 0;
}
