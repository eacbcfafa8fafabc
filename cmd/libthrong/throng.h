/*
 * throng.h: a Throng peer for engines in C, C++ and C#. C99 or C++11.
 *
 *     throng_config config = THRONG_INIT(throng_config);
 *     config.url = url;
 *     throng_peer peer;
 *     if (throng_join(&config, 10000, &peer) != THRONG_OK) ... throng_last_error
 *
 *     each frame: throng_set_state, throng_next_event, throng_players
 *
 *     throng_close(peer);
 *
 * Rules for the whole library:
 *
 * - It calls nothing of yours, keeps no pointer that you pass, and hands out
 *   nothing to free. Strings are UTF-8 and end in a zero byte.
 * - Every function is safe from any thread. Only throng_join waits on the network.
 * - A struct that starts with `size` may grow in later releases. Set size to its
 *   sizeof before passing it, in or out; for an array, in the first element.
 *   Zero in any other field gives the default. THRONG_INIT does both.
 * - Lengths are in the unit, and vectors on the axes, of throng_config. Angles
 *   are radians, and durations are seconds unless named _ms.
 * - The library holds a Go runtime, which CANNOT BE UNLOADED. Never dlclose or
 *   FreeLibrary it, and do not use it in a child of fork.
 */
#ifndef THRONG_H
#define THRONG_H

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

/* A value of one of the structs below, with size set and all else zero. */
#ifdef __cplusplus
#define THRONG_INIT(type) ([] { type v = {}; v.size = sizeof v; return v; }())
#else
#define THRONG_INIT(type) ((type){.size = sizeof(type)})
#endif

/* ---- Results ---- */

/* Errors are negative. Later releases may add more. */
typedef int32_t throng_status;
enum {
    THRONG_OK = 0,
    THRONG_NONE = 1,    /* no such player or field, or no event waiting */
    THRONG_JOINING = 2, /* throng_join_start is still at work; nothing was done */

    THRONG_ERR_ARGUMENT = -1,    /* a setting or an argument that cannot be used */
    THRONG_ERR_HANDLE = -2,      /* not a peer, or one that has been closed */
    THRONG_ERR_BUFFER = -3,      /* too small; the size needed has been written */
    THRONG_ERR_STATE = -4,       /* a state or a position that is not finite or is out of range */
    THRONG_ERR_UNREACHABLE = -5, /* no server answered in time */
    THRONG_ERR_CLOSED = -6,      /* this peer was turned away for good; throng_check says why */
    THRONG_ERR_TOO_LARGE = -7,   /* a message, action or field over its limit */
    THRONG_ERR_QUEUE_FULL = -8,  /* too much is waiting to be sent; try later */
    THRONG_ERR_NO_PLAYER = -9,   /* the player has gone, is blocked, or was never known */
    THRONG_ERR_READ_ONLY = -10,  /* a field that only the server may write */
    THRONG_ERR_SYSTEM = -11,     /* a file or a socket failed */
    THRONG_ERR_INTERNAL = -12,   /* a bug in the library; the message has a stack trace */

    /* The server's refusals: THRONG_ERR_REFUSED and everything below it. */
    THRONG_ERR_REFUSED = -100,
    THRONG_ERR_WRONG_KEY = -101,    /* the URL's key is not this server's */
    THRONG_ERR_PROTOCOL = -102,     /* no protocol version in common */
    THRONG_ERR_GAME_VERSION = -103, /* another game_version */
    THRONG_ERR_SERVER_FULL = -104,
    THRONG_ERR_ROOM_FULL = -105,
    THRONG_ERR_TOKEN = -106, /* missing, expired, altered, or for another room or player */
    THRONG_ERR_BANNED = -107,
    THRONG_ERR_TOO_MANY = -108, /* too many players at this address */
    THRONG_ERR_BY_GAME = -109,  /* the server's own game code said no */
    THRONG_ERR_KICKED = -110,
    THRONG_ERR_REPLACED = -111, /* the same identity joined from elsewhere */
    THRONG_ERR_OTHER_REFUSAL = -112, /* a reason that this version does not know */
    THRONG_ERR_ADDRESS_RATE = -113,  /* too many joins from this address; try again shortly */
    THRONG_ERR_IDENTITY_RATE = -114, /* this identity joins too often; try again shortly */
    THRONG_ERR_ID_TAKEN = -115 /* the room holds a player with this id and another key */
};

/* Copies the message of this thread's latest error. Like snprintf, it cuts the
 * text to fit, ends it with a zero, and returns its whole length. */
size_t throng_last_error(char *buffer, size_t capacity);

/* Copies the library's version in the same way. */
size_t throng_version(char *buffer, size_t capacity);

/* ---- Basic types ---- */

typedef uint64_t throng_peer; /* a handle: never 0, and never used twice */
typedef uint64_t throng_id;   /* a player or an entity; 0 is the server or the room */
typedef int64_t throng_time;  /* nanoseconds on the clock that the whole room shares */

#define THRONG_IS_ENTITY(id) ((throng_id)(id) >> 63 != 0)

enum {
    THRONG_MAX_TARGETS = 8,
    THRONG_MAX_HORIZON = 1000,
    THRONG_MAX_EXTRA = 16,
    THRONG_MAX_ACTION = 64,
    THRONG_MAX_UNRELIABLE = 1000,
    THRONG_MAX_NAME = 64,
    THRONG_MAX_PROFILE = 256,
    THRONG_MAX_MESSAGE = 65536, /* a buffer of this size holds any event or field */
    THRONG_KEY_SIZE = 44,       /* a public key as text, with its zero byte */
    THRONG_IDENTITY_SIZE = 128, /* a buffer of this size holds an identity as text */
    THRONG_CHANNELS = 8
};

typedef struct throng_vec3 {
    double x, y, z;
} throng_vec3;

/* Other structs hold a state, so it grows into `reserved` and keeps its size. */
typedef struct throng_state {
    uint32_t size;
    uint8_t flags;      /* eight bits of the game's own, such as crouching */
    uint8_t extra_size; /* how much of extra is sent */
    uint8_t unused[2];
    throng_vec3 pos, vel;
    double yaw, pitch;               /* pitch is positive up */
    uint8_t extra[THRONG_MAX_EXTRA]; /* the game's own, such as roll; not predicted */
    uint64_t reserved[3];
} throng_state;

/* ---- Joining and leaving ---- */

enum {
    THRONG_AXES_Z_UP = 0,      /* Source, Quake, 2D with y up: yaw 0 faces +x, grows to +y */
    THRONG_AXES_Z_UP_LEFT = 1, /* Unreal: yaw 0 faces +x, grows to +y */
    THRONG_AXES_Y_UP = 2,      /* Godot: yaw 0 faces -z, grows to -x */
    THRONG_AXES_Y_UP_LEFT = 3, /* Unity: yaw 0 faces +z, grows to +x */
    THRONG_AXES_SCREEN = 4     /* 2D with y down: yaw 0 faces +x, grows to +y */
};
enum { THRONG_POLICY_ADAPTIVE = 0, THRONG_POLICY_LADDER = 1, THRONG_POLICY_UNIFORM = 2 };
enum { THRONG_PREDICTOR_AUTO = 0, THRONG_PREDICTOR_LINEAR = 1, THRONG_PREDICTOR_HOLD = 2 };
enum {
    THRONG_TRANSPORT_AUTO = 0,     /* UDP if that works, or else a WebSocket that the URL names */
    THRONG_TRANSPORT_UDP = 1,      /* never a WebSocket */
    THRONG_TRANSPORT_WEBSOCKET = 2 /* no direct links: everyone comes by the feed */
};

/* Only url is needed. */
typedef struct throng_config {
    uint32_t size;
    uint8_t axes;        /* THRONG_AXES_ */
    uint8_t policy;      /* THRONG_POLICY_ */
    uint8_t predictor;   /* THRONG_PREDICTOR_; the same for all players */
    uint8_t is_private;  /* give this player's address to nobody */
    double unit;         /* metres in one unit of the game's, such as 0.01; 0 is 1 */
    double view_radius;  /* see nobody farther off; 0 is no limit */
    double body_size;    /* the radius of this player's bounds */
    double message_share; /* of the budget, for all but states: up to 0.9; 0 is a half */
    int32_t budget_packets; /* sent in any second; 0 is 256 */
    int32_t budget_bytes;   /* the same, with IP and UDP headers; 0 is 16,000 */
    int32_t download_limit; /* bytes a second; 0 follows the budget */
    int32_t max_direct;     /* direct links, for a router that holds few flows */
    int32_t horizon;        /* players to show in all; 0 is the pool of 510 */
    uint8_t is_spectator;   /* see without being seen */
    uint8_t unused[3];
    const char *url;           /* throng://HOST:PORT/ROOM?key=... */
    const char *identity_file; /* keeps the player's id; made if missing */
    const char *token;         /* for a server that wants join tokens */
    const char *game_version;  /* must be the server's, if that has one */
    const char *listen;        /* the local HOST:PORT */
    const char *stun;          /* more STUN servers, as HOST:PORT,HOST:PORT */
    const char *record_file;   /* a new file for this player's movement, as a trace CSV */
    const void *profile;       /* shown to the server's game code when joining */
    size_t profile_size;
    uint32_t unused2;          /* on 32-bit systems, this is padding in the first release */
    uint8_t transport;         /* THRONG_TRANSPORT_ */
    uint8_t quick_corrections; /* see throng_set_quick_corrections */
    uint8_t unused3[2];
    const char *identity; /* from throng_new_identity, in place of an identity_file */
} throng_config;

/* Gives the id and the public key of an identity file, and makes the file if it is
 * missing. A game sends the key to its backend to get a token that only this player
 * can use. key needs a capacity of THRONG_KEY_SIZE. id and key may each be NULL. */
throng_status throng_load_identity(const char *identity_file, throng_id *id, char *key, size_t capacity);

/* Generates an identity for a game that stores it itself, as the text that an identity
 * file would hold. Keep it secret. It needs a capacity of THRONG_IDENTITY_SIZE. */
throng_status throng_new_identity(char *identity, size_t capacity);

/* Gives the id and the public key of such a text, as throng_load_identity does for a file. */
throng_status throng_parse_identity(const char *identity, throng_id *id, char *key, size_t capacity);

/* Joins a room, and waits for at most timeout_ms, or with 0 until the server has
 * been silent for five seconds.
 * On an error *peer is 0, and there is nothing to close. */
throng_status throng_join(const throng_config *config, uint32_t timeout_ms, throng_peer *peer);

/* The same without waiting: poll throng_check. If this returns THRONG_OK, the
 * handle must be closed however the joining ends. */
throng_status throng_join_start(const throng_config *config, uint32_t timeout_ms, throng_peer *peer);

/* THRONG_JOINING, THRONG_OK, or why joining failed or the server turned this
 * peer away. A silent server is no error: the peer reconnects by itself. */
throng_status throng_check(throng_peer peer);

/* Leaves the room, or gives up joining, and frees the handle. 0 is allowed.
 * Messages that are still `queued` in throng_stats get one last try, as far as they
 * fit in one packet, and are then dropped. */
throng_status throng_close(throng_peer peer);

typedef struct throng_self {
    uint32_t size;
    uint16_t team;   /* set by the server; 0 is none */
    uint8_t resumed; /* the server still had this identity's place and fields */
    uint8_t unused;
    throng_id id;
    throng_time now;
} throng_self;

throng_status throng_get_self(throng_peer peer, throng_self *self);

/* ---- This player ---- */

/* Says where this player is. `at` is when the state was sampled, or 0 for now. */
throng_status throng_set_state(throng_peer peer, const throng_state *state, throng_time at);

/* The same, but viewers snap to it. */
throng_status throng_teleport(throng_peer peer, const throng_state *state);

/* Takes the place of throng_set_state while this player rides on a parent, which is a
 * player or an entity in view. `offset` is in the parent's frame, which turns with its
 * yaw. `world` gets the player's state in the world. throng_set_state and
 * throng_teleport dismount. After an error the player is on foot; the error is
 * THRONG_ERR_NO_PLAYER if the parent has gone. */
throng_status throng_set_state_on(throng_peer peer, throng_id parent, const throng_state *offset, throng_state *world);

/* Asks for these players, who must be in view, at the fastest rate. Only the first
 * THRONG_MAX_TARGETS count. A count of 0 clears the targets. */
throng_status throng_target(throng_peer peer, const throng_id *ids, size_t count);

/* Makes a player, such as a squad mate, rank as if so many times nearer. 1 undoes it. */
throng_status throng_set_weight(throng_peer peer, throng_id id, double weight);

typedef struct throng_camera {
    uint32_t size;
    uint32_t unused;
    throng_vec3 pos;
    throng_vec3 dir; /* of any length; zero is all round */
    double fov;      /* the full angle of view; 0 is 120 degrees */
} throng_camera;

/* Ranks players from a camera apart from the body. NULL goes back to the body. */
throng_status throng_set_camera(throng_peer peer, const throng_camera *camera);

/* Says how far away the game's own aiming ray meets a wall. Players behind it do not
 * count as aimed at. 0, the default, is a ray with no end. */
throng_status throng_set_aim_range(throng_peer peer, double distance);

/* These change the settings of the same names. */
throng_status throng_set_view_radius(throng_peer peer, double radius);
throng_status throng_set_body_size(throng_peer peer, double size);
throng_status throng_set_spectator(throng_peer peer, int32_t is_spectator);

/* By default, a distant player who was drawn in the wrong place moves to the right one
 * at a believable speed. With quick corrections it gets there within 0.6 s, however
 * fast that is, so errors are a little smaller. */
throng_status throng_set_quick_corrections(throng_peer peer, int32_t quick);

/* Stops, or resumes, all direct traffic with a player, and its messages and actions. */
throng_status throng_set_blocked(throng_peer peer, throng_id id, int32_t blocked);

/* ---- The others ----
 *
 * A function that fills an array writes as many as fit, and sets *count to how
 * many there are. If that is more than capacity, it returns THRONG_ERR_BUFFER.
 * With a capacity of 0 the array may be NULL.
 */

enum { THRONG_PATH_FEED = 0, THRONG_PATH_DIRECT = 1 };

typedef struct throng_player {
    uint32_t size;
    uint8_t tier; /* 0 is 16 Hz, and each one more is half the rate */
    uint8_t path; /* THRONG_PATH_ */
    uint16_t team;
    throng_id id;
    double age;       /* since the newest state was sampled */
    uint32_t updates; /* states received so far */
    uint32_t unused;
    throng_state state;
    throng_id parent; /* what it is drawn riding on, or 0 */
} throng_player;

/* The players in view, predicted and smoothed for the time `at`, or for now if it
 * is 0. A time more than a second away counts as a second away. */
throng_status throng_players(throng_peer peer, throng_time at, throng_player *players, size_t capacity, size_t *count);

/* One of them, for now, or THRONG_NONE. */
throng_status throng_get_player(throng_peer peer, throng_id id, throng_player *player);

/* Where a player or an entity was drawn at a time in the last second, for judging a
 * shot, or THRONG_NONE. */
throng_status throng_drawn_at(throng_peer peer, throng_id id, throng_time at, throng_state *state);

typedef struct throng_entity {
    uint32_t size;
    uint32_t kind; /* the game's own */
    throng_id id;
    double age;
    throng_state state;
    uint32_t updates; /* states received so far; none come while it is still */
    uint32_t unused;
} throng_entity;

/* The server's entities in view, like throng_players and throng_get_player. */
throng_status throng_entities(throng_peer peer, throng_time at, throng_entity *entities, size_t capacity, size_t *count);
throng_status throng_get_entity(throng_peer peer, throng_id id, throng_entity *entity);

typedef struct throng_member {
    uint32_t size;
    uint16_t team;
    uint8_t is_spectator;
    uint8_t unused;
    throng_id id;
} throng_member;

/* Who is in the room, in view or not, this player included. The list is empty while
 * the room is over the server's roster limit, which by default is 64. */
throng_status throng_roster(throng_peer peer, throng_member *members, size_t capacity, size_t *count);

/* ---- Actions, messages and fields ---- */

/* Something that is worth nothing late, such as a shot: to one player, or to the
 * server if `to` is 0; or to the nearest 1,000 within a radius, for which this
 * player needs a state and must not be a spectator. It may be lost. */
throng_status throng_act(throng_peer peer, throng_id to, const void *data, size_t size);
throng_status throng_act_around(throng_peer peer, double radius, const void *data, size_t size);

/* Sends a cosmetic event, such as a tracer, of up to THRONG_MAX_ACTION bytes to those
 * within a radius who see this player. It may be lost. Within 30% of the radius each cue
 * arrives promptly. Farther off, cues of the same radius and size are gathered for about
 * a second, and arrive as one event with a cue_count. */
throng_status throng_cue(throng_peer peer, double radius, const void *data, size_t size);

/* Up to THRONG_MAX_UNRELIABLE bytes, such as voice or input, to one player, or to the
 * server if `to` is 0. It may be lost, or overtaken by a later one. */
throng_status throng_send_unreliable(throng_peer peer, throng_id to, const void *data, size_t size);

/* A message to one player, or to the server if `to` is 0. It arrives once and in order
 * within its channel, or else comes back as THRONG_EVENT_UNCONFIRMED. */
throng_status throng_send(throng_peer peer, throng_id to, uint32_t channel, const void *data, size_t size);
throng_status throng_send_to_server(throng_peer peer, uint32_t channel, const void *data, size_t size);

/* A lasting value of this player's, such as a name, which those who see it get unless
 * the server narrows that. A name over THRONG_MAX_NAME bytes is THRONG_ERR_ARGUMENT. */
throng_status throng_set_field(throng_peer peer, const char *name, const void *value, size_t size);
throng_status throng_delete_field(throng_peer peer, const char *name);

/* Adds data to the end of a field, such as a trail, and then keeps its last `keep`
 * bytes. Only what is new is sent. */
throng_status throng_append_field(throng_peer peer, const char *name, const void *data, size_t size, size_t keep);

/* Copies a field of this player, of a player or entity in view, or of the room if
 * id is 0, and sets *size. No zero byte is added. THRONG_NONE if there is none. Of a
 * player who is only on the roster, it has the fields that the room puts there. */
throng_status throng_get_field(throng_peer peer, throng_id id, const char *name, void *value, size_t capacity, size_t *size);

typedef struct throng_field {
    uint32_t size;
    uint32_t value_size;
    char name[72];
} throng_field;

/* Lists the fields that throng_get_field can read. */
throng_status throng_fields(throng_peer peer, throng_id id, throng_field *fields, size_t capacity, size_t *count);

/* ---- Events ---- */

/* Skip kinds that you do not know. */
enum {
    THRONG_EVENT_ENTERED = 1,      /* the player or entity id came into view */
    THRONG_EVENT_EXITED = 2,       /* id went out of view, and is still in the room */
    THRONG_EVENT_JOINED = 3,       /* id was added to the roster */
    THRONG_EVENT_LEFT = 4,         /* id left the room; no EXITED comes with it */
    THRONG_EVENT_FIELD = 5,        /* the field `name` of id changed */
    THRONG_EVENT_ACTION = 6,       /* id did `data` at `time` */
    THRONG_EVENT_MESSAGE = 7,      /* id sent `data` on `channel` */
    THRONG_EVENT_UNCONFIRMED = 8,  /* your message `data` to id may not have arrived */
    THRONG_EVENT_TELEPORTED = 9,   /* the server put this player at `state`: move there */
    THRONG_EVENT_PATH = 10,        /* id changed path, or a direct link to it failed */
    THRONG_EVENT_MISBEHAVED = 11,  /* id broke the limit `name`; see throng_set_blocked */
    THRONG_EVENT_DISCONNECTED = 12, /* the server is silent; direct links go on */
    THRONG_EVENT_RECONNECTED = 13,
    THRONG_EVENT_CLOSED = 14,      /* turned away for good; throng_check says why */
    THRONG_EVENT_CUE = 15,         /* id sent `cue_count` cues, the newest `data` at `time` */
    THRONG_EVENT_UNRELIABLE = 16,  /* id sent the unreliable message `data` at `time` */
    THRONG_EVENT_STATE = 17        /* id had `state` at `time`; see throng_set_state_events */
};

typedef struct throng_event {
    uint32_t size;
    uint16_t kind; /* THRONG_EVENT_ */
    uint16_t channel;
    throng_id id;
    throng_time time;
    uint32_t data_size;
    uint32_t unused;
    char name[72];
    throng_state state;
    uint32_t cue_count; /* how many cues a THRONG_EVENT_CUE stands for, from 1 to 255 */
    /* In an entity's THRONG_EVENT_EXITED: the server removed it, as opposed to its
     * going out of view. Its last fields can be read while you handle the event. */
    uint8_t was_removed;
    uint8_t unused2[3];
} throng_event;

/* Turns THRONG_EVENT_STATE on or off; it is off by default. These states are not
 * predicted or smoothed, so they are the ones to draw a trail through. */
throng_status throng_set_state_events(throng_peer peer, int32_t on);

/* Takes the next event and copies its data. Each frame, call it until it returns
 * THRONG_NONE. If the data does not fit, it fills *event, keeps the event for the
 * next call, and returns THRONG_ERR_BUFFER. */
throng_status throng_next_event(throng_peer peer, throng_event *event, void *data, size_t capacity);

/* ---- Statistics ---- */

/* Why a player comes by the path that it does. Later releases may add more. */
enum {
    THRONG_REASON_DIRECT = 0,     /* the link works */
    THRONG_REASON_NOT_LINKED = 1, /* one of the two is beyond the other's pool */
    THRONG_REASON_PUNCHING = 2,   /* the first attempts are under way */
    THRONG_REASON_OVERDUE = 3,    /* the link has just gone quiet */
    THRONG_REASON_FAILED = 4,     /* no answer; it is tried again now and then */
    THRONG_REASON_HARD_NAT = 5,   /* the two routers cannot be punched */
    THRONG_REASON_NO_ROUTE = 6,   /* the two have no network in common */
    THRONG_REASON_PRIVATE = 7,    /* one of the two hides its address */
    THRONG_REASON_MAX_DIRECT = 8, /* held back to spare a router's table */
    THRONG_REASON_BUSY = 9,       /* more want the player than its budget serves */
    THRONG_REASON_FAR = 10,       /* the room has far players fed */
    THRONG_REASON_DISTRUSTED = 11 /* it broke the speed limit, or is blocked */
};

typedef struct throng_link {
    uint32_t size;
    uint8_t path;   /* THRONG_PATH_ */
    uint8_t tier;
    uint8_t reason; /* THRONG_REASON_ */
    uint8_t unused;
    double hz;   /* states arriving */
    double rtt;
    double loss; /* 0 to 1 */
    char reason_text[32];
} throng_link;

/* How one player's states arrive, or THRONG_NONE. */
throng_status throng_get_link(throng_peer peer, throng_id id, throng_link *link);

typedef struct throng_traffic {
    uint64_t packets, bytes; /* with IP and UDP headers */
    double packet_rate, byte_rate;
} throng_traffic;

typedef struct throng_stats {
    uint32_t size;
    uint8_t connected; /* to the server */
    uint8_t unused[3];
    double rtt, loss;                     /* to the server */
    int32_t budget_packets, budget_bytes; /* now: congestion lowers them */
    int32_t shown, direct, population;
    int32_t queued; /* bytes of messages that are not yet confirmed */
    throng_traffic up, down;
    /* What was dropped: datagrams by cause, and events that were never read. */
    uint64_t malformed, oversized, forged, replayed, unknown, limited, lost_events;
    char public_address[64]; /* as the server sees it */
    uint8_t transport;       /* in use now: THRONG_TRANSPORT_UDP or THRONG_TRANSPORT_WEBSOCKET */
    uint8_t unused2[7];
    /* Failures of the UDP socket. None of them ends the game. */
    uint64_t send_errors;    /* datagrams that the system refused to send */
    uint64_t kernel_drops;   /* datagrams that it dropped before they were read; Linux only */
    uint64_t socket_reopens; /* times that it closed the socket, and another was opened */
    char last_send_error[128];
} throng_stats;

throng_status throng_get_stats(throng_peer peer, throng_stats *stats);

/* Takes the oldest line of the peer's log, cut to fit, or returns THRONG_NONE. The log
 * reports changes to the connection and the socket, and keeps its newest 64 lines. It can
 * also be read during throng_join_start, and after that has failed. */
throng_status throng_next_log(throng_peer peer, char *line, size_t capacity);

#ifdef __cplusplus
}
#endif
#endif /* THRONG_H */
