#nullable enable
using System;
using System.Diagnostics.CodeAnalysis;

namespace Throng
{
    // What the game reads of the others, and of the network.
    public sealed unsafe partial class Peer
    {
        private readonly ListBuffer<Player> players = new();
        private readonly ListBuffer<Entity> entities = new();
        private readonly ListBuffer<Member> members = new();
        private readonly ListBuffer<Field> fields = new();

        /// <summary>The players in view, predicted and smoothed for now, or for a time within a second.</summary>
        public Span<Player> Players(RoomTime at = default)
        {
            for (nuint count = 0; ;)
                fixed (Player* first = players.Prepare(count))
                    if (Fits(Native.throng_players(handle, at.Nanoseconds, first, players.Capacity, &count)))
                        return players.First(count);
        }

        /// <summary>The server's entities in view.</summary>
        public Span<Entity> Entities(RoomTime at = default)
        {
            for (nuint count = 0; ;)
                fixed (Entity* first = entities.Prepare(count))
                    if (Fits(Native.throng_entities(handle, at.Nanoseconds, first, entities.Capacity, &count)))
                        return entities.First(count);
        }

        /// <summary>Who is in the room, this player included. It is empty while the room is over the server's roster limit.</summary>
        public Span<Member> Roster()
        {
            for (nuint count = 0; ;)
                fixed (Member* first = members.Prepare(count))
                    if (Fits(Native.throng_roster(handle, first, members.Capacity, &count)))
                        return members.First(count);
        }

        /// <summary>The fields of this player, of a player or entity in view, or of <see cref="Id.Room"/>.</summary>
        public Span<Field> Fields(Id id)
        {
            for (nuint count = 0; ;)
                fixed (Field* first = fields.Prepare(count))
                    if (Fits(Native.throng_fields(handle, id.Value, first, fields.Capacity, &count)))
                        return fields.First(count);
        }

        private static bool Fits(Status status) => status != Status.Buffer && status.Found();

        /// <summary>One player as it should be drawn now, if it is in view.</summary>
        public bool TryGetPlayer(Id id, out Player player)
        {
            player = Native.Sized<Player>();
            fixed (Player* result = &player) return Native.throng_get_player(handle, id.Value, result).Found();
        }

        /// <summary>One entity as it should be drawn now, if it is in view.</summary>
        public bool TryGetEntity(Id id, out Entity entity)
        {
            entity = Native.Sized<Entity>();
            fixed (Entity* result = &entity) return Native.throng_get_entity(handle, id.Value, result).Found();
        }

        /// <summary>Where a player or an entity was drawn at a time in the last second, for judging a shot.</summary>
        public bool TryGetDrawnAt(Id id, RoomTime at, out State state)
        {
            state = Native.Sized<State>();
            fixed (State* result = &state) return Native.throng_drawn_at(handle, id.Value, at.Nanoseconds, result).Found();
        }

        /// <summary>How the states of a player in view are arriving.</summary>
        public bool TryGetLink(Id id, out Link link)
        {
            link = Native.Sized<Link>();
            fixed (Link* result = &link) return Native.throng_get_link(handle, id.Value, result).Found();
        }

        public Stats GetStats()
        {
            var stats = Native.Sized<Stats>();
            Native.throng_get_stats(handle, &stats).Check();
            return stats;
        }

        /// <summary>Takes the oldest line of the log, which reports changes to the connection and the socket.</summary>
        public bool TryNextLog([NotNullWhen(true)] out string? line)
        {
            const int capacity = 1024;
            byte* text = stackalloc byte[capacity];
            line = Native.throng_next_log(handle, text, capacity).Found() ? Utf8.Decode(text) : null;
            return line != null;
        }
    }
}
