#nullable enable
using System;
using System.Runtime.InteropServices;

namespace Throng
{
    /// <summary>The functions of throng.h. They take numbers and pointers only, so no runtime copies anything.</summary>
    internal static unsafe class Native
    {
        private const string Name = "throng";
        private const CallingConvention Cdecl = CallingConvention.Cdecl;

        /// <summary>A struct that starts with its size, as THRONG_INIT makes it.</summary>
        public static T Sized<T>() where T : unmanaged
        {
            T value = default;
            *(uint*)&value = (uint)sizeof(T);
            return value;
        }

        /// <summary>What to pin of a span. Debian's Mono cannot pin or index a ReadOnlySpan directly,
        /// which is also why the peer lends its lists as plain spans.</summary>
        public static ref T First<T>(ReadOnlySpan<T> span) => ref MemoryMarshal.GetReference(span);

        [DllImport(Name, CallingConvention = Cdecl)] public static extern nuint throng_last_error(byte* buffer, nuint capacity);
        [DllImport(Name, CallingConvention = Cdecl)] public static extern nuint throng_version(byte* buffer, nuint capacity);
        [DllImport(Name, CallingConvention = Cdecl)] public static extern Status throng_load_identity(byte* identityFile, Id* id, byte* key, nuint capacity);
        [DllImport(Name, CallingConvention = Cdecl)] public static extern Status throng_new_identity(byte* identity, nuint capacity);
        [DllImport(Name, CallingConvention = Cdecl)] public static extern Status throng_parse_identity(byte* identity, Id* id, byte* key, nuint capacity);
        [DllImport(Name, CallingConvention = Cdecl)] public static extern Status throng_join(NativeConfig* config, uint timeoutMs, ulong* peer);
        [DllImport(Name, CallingConvention = Cdecl)] public static extern Status throng_join_start(NativeConfig* config, uint timeoutMs, ulong* peer);
        [DllImport(Name, CallingConvention = Cdecl)] public static extern Status throng_check(ulong peer);
        [DllImport(Name, CallingConvention = Cdecl)] public static extern Status throng_close(ulong peer);
        [DllImport(Name, CallingConvention = Cdecl)] public static extern Status throng_get_self(ulong peer, NativeSelf* self);
        [DllImport(Name, CallingConvention = Cdecl)] public static extern Status throng_set_state(ulong peer, State* state, long at);
        [DllImport(Name, CallingConvention = Cdecl)] public static extern Status throng_teleport(ulong peer, State* state);
        [DllImport(Name, CallingConvention = Cdecl)] public static extern Status throng_set_state_on(ulong peer, ulong parent, State* offset, State* world);
        [DllImport(Name, CallingConvention = Cdecl)] public static extern Status throng_target(ulong peer, Id* ids, nuint count);
        [DllImport(Name, CallingConvention = Cdecl)] public static extern Status throng_set_weight(ulong peer, ulong id, double weight);
        [DllImport(Name, CallingConvention = Cdecl)] public static extern Status throng_set_camera(ulong peer, Camera* camera);
        [DllImport(Name, CallingConvention = Cdecl)] public static extern Status throng_set_aim_range(ulong peer, double distance);
        [DllImport(Name, CallingConvention = Cdecl)] public static extern Status throng_set_view_radius(ulong peer, double radius);
        [DllImport(Name, CallingConvention = Cdecl)] public static extern Status throng_set_body_size(ulong peer, double size);
        [DllImport(Name, CallingConvention = Cdecl)] public static extern Status throng_set_spectator(ulong peer, int isSpectator);
        [DllImport(Name, CallingConvention = Cdecl)] public static extern Status throng_set_quick_corrections(ulong peer, int quick);
        [DllImport(Name, CallingConvention = Cdecl)] public static extern Status throng_set_blocked(ulong peer, ulong id, int blocked);
        [DllImport(Name, CallingConvention = Cdecl)] public static extern Status throng_players(ulong peer, long at, Player* players, nuint capacity, nuint* count);
        [DllImport(Name, CallingConvention = Cdecl)] public static extern Status throng_get_player(ulong peer, ulong id, Player* player);
        [DllImport(Name, CallingConvention = Cdecl)] public static extern Status throng_drawn_at(ulong peer, ulong id, long at, State* state);
        [DllImport(Name, CallingConvention = Cdecl)] public static extern Status throng_entities(ulong peer, long at, Entity* entities, nuint capacity, nuint* count);
        [DllImport(Name, CallingConvention = Cdecl)] public static extern Status throng_get_entity(ulong peer, ulong id, Entity* entity);
        [DllImport(Name, CallingConvention = Cdecl)] public static extern Status throng_roster(ulong peer, Member* members, nuint capacity, nuint* count);
        [DllImport(Name, CallingConvention = Cdecl)] public static extern Status throng_act(ulong peer, ulong to, byte* data, nuint size);
        [DllImport(Name, CallingConvention = Cdecl)] public static extern Status throng_act_around(ulong peer, double radius, byte* data, nuint size);
        [DllImport(Name, CallingConvention = Cdecl)] public static extern Status throng_cue(ulong peer, double radius, byte* data, nuint size);
        [DllImport(Name, CallingConvention = Cdecl)] public static extern Status throng_send_unreliable(ulong peer, ulong to, byte* data, nuint size);
        [DllImport(Name, CallingConvention = Cdecl)] public static extern Status throng_send(ulong peer, ulong to, uint channel, byte* data, nuint size);
        [DllImport(Name, CallingConvention = Cdecl)] public static extern Status throng_send_to_server(ulong peer, uint channel, byte* data, nuint size);
        [DllImport(Name, CallingConvention = Cdecl)] public static extern Status throng_set_field(ulong peer, byte* name, byte* value, nuint size);
        [DllImport(Name, CallingConvention = Cdecl)] public static extern Status throng_delete_field(ulong peer, byte* name);
        [DllImport(Name, CallingConvention = Cdecl)] public static extern Status throng_append_field(ulong peer, byte* name, byte* data, nuint size, nuint keep);
        [DllImport(Name, CallingConvention = Cdecl)] public static extern Status throng_get_field(ulong peer, ulong id, byte* name, byte* value, nuint capacity, nuint* size);
        [DllImport(Name, CallingConvention = Cdecl)] public static extern Status throng_fields(ulong peer, ulong id, Field* fields, nuint capacity, nuint* count);
        [DllImport(Name, CallingConvention = Cdecl)] public static extern Status throng_set_state_events(ulong peer, int on);
        [DllImport(Name, CallingConvention = Cdecl)] public static extern Status throng_next_event(ulong peer, NativeEvent* @event, byte* data, nuint capacity);
        [DllImport(Name, CallingConvention = Cdecl)] public static extern Status throng_get_link(ulong peer, ulong id, Link* link);
        [DllImport(Name, CallingConvention = Cdecl)] public static extern Status throng_get_stats(ulong peer, Stats* stats);
        [DllImport(Name, CallingConvention = Cdecl)] public static extern Status throng_next_log(ulong peer, byte* line, nuint capacity);
    }
}
