#nullable enable
using System;

namespace Throng
{
    // Actions, messages, fields and events.
    public sealed unsafe partial class Peer
    {
        private readonly byte[] eventData = new byte[Limits.MaxMessage];
        private readonly byte[] fieldValue = new byte[Limits.MaxMessage];

        /// <summary>Sends something that is worth nothing late, such as a shot, to a player or <see cref="Id.Server"/>. It may be lost.</summary>
        /// <returns>False if the player has gone or the queue is full.</returns>
        public bool Act(Id to, ReadOnlySpan<byte> data)
        {
            fixed (byte* bytes = &Native.First(data))
                return Native.throng_act(handle, to.Value, bytes, (nuint)data.Length).Accepted();
        }

        /// <summary>Like <see cref="Act"/>, to the nearest 1,000 players within a radius.</summary>
        /// <returns>False if the queue is full.</returns>
        public bool ActAround(double radius, ReadOnlySpan<byte> data)
        {
            fixed (byte* bytes = &Native.First(data))
                return Native.throng_act_around(handle, radius, bytes, (nuint)data.Length).Accepted();
        }

        /// <summary>Sends a cosmetic event, such as a tracer, to those within a radius who see this player. It may be lost or merged.</summary>
        /// <returns>False if the queue is full.</returns>
        public bool Cue(double radius, ReadOnlySpan<byte> data)
        {
            fixed (byte* bytes = &Native.First(data))
                return Native.throng_cue(handle, radius, bytes, (nuint)data.Length).Accepted();
        }

        /// <summary>Sends voice or input to a player or <see cref="Id.Server"/>. It may be lost, or overtaken by a later one.</summary>
        /// <returns>False if the player has gone or the queue is full.</returns>
        public bool SendUnreliable(Id to, ReadOnlySpan<byte> data)
        {
            fixed (byte* bytes = &Native.First(data))
                return Native.throng_send_unreliable(handle, to.Value, bytes, (nuint)data.Length).Accepted();
        }

        /// <summary>Sends a message that arrives once and in order within its channel, or else comes back as
        /// <see cref="EventKind.Unconfirmed"/>. It throws if the player has gone or the queue is full.</summary>
        public void Send(Id to, int channel, ReadOnlySpan<byte> data)
        {
            fixed (byte* bytes = &Native.First(data))
                Native.throng_send(handle, to.Value, (uint)channel, bytes, (nuint)data.Length).Check();
        }

        /// <summary>Like <see cref="Send"/>, but it returns false if the player has gone or the queue is full.</summary>
        public bool TrySend(Id to, int channel, ReadOnlySpan<byte> data)
        {
            fixed (byte* bytes = &Native.First(data))
                return Native.throng_send(handle, to.Value, (uint)channel, bytes, (nuint)data.Length).Accepted();
        }

        /// <summary>Like <see cref="Send"/>, to the server's game code.</summary>
        public void SendToServer(int channel, ReadOnlySpan<byte> data)
        {
            fixed (byte* bytes = &Native.First(data))
                Native.throng_send_to_server(handle, (uint)channel, bytes, (nuint)data.Length).Check();
        }

        /// <summary>Sets a lasting value of this player's, such as a name, which those who see it get.</summary>
        public void SetField(string name, ReadOnlySpan<byte> value)
        {
            fixed (byte* text = Utf8.Encode(name, stackalloc byte[Utf8.NameCapacity]), bytes = &Native.First(value))
                Native.throng_set_field(handle, text, bytes, (nuint)value.Length).Check();
        }

        /// <summary>Adds to the end of a field, such as a trail, and keeps so many of its last bytes. Only what is new is sent.</summary>
        public void AppendField(string name, ReadOnlySpan<byte> data, int keep)
        {
            fixed (byte* text = Utf8.Encode(name, stackalloc byte[Utf8.NameCapacity]), bytes = &Native.First(data))
                Native.throng_append_field(handle, text, bytes, (nuint)data.Length, (nuint)keep).Check();
        }

        public void DeleteField(string name)
        {
            fixed (byte* text = Utf8.Encode(name, stackalloc byte[Utf8.NameCapacity])) Native.throng_delete_field(handle, text).Check();
        }

        /// <summary>Reads a field of this player, of a player or entity in view, or of <see cref="Id.Room"/>.
        /// The value is valid until the next call.</summary>
        public bool TryGetField(Id id, string name, out Span<byte> value)
        {
            nuint size;
            bool found;
            fixed (byte* text = Utf8.Encode(name, stackalloc byte[Utf8.NameCapacity]), bytes = fieldValue)
                found = Native.throng_get_field(handle, id.Value, text, bytes, (nuint)fieldValue.Length, &size).Found();
            value = fieldValue.AsSpan(0, (int)size);
            return found;
        }

        /// <summary>Turns <see cref="EventKind.State"/> events on or off. They are off by default.</summary>
        public void SetStateEvents(bool on) => Native.throng_set_state_events(handle, on ? 1 : 0).Check();

        /// <summary>Takes the next event. Each frame, call it until it returns false.</summary>
        public bool TryNextEvent(out PeerEvent next)
        {
            var native = Native.Sized<NativeEvent>();
            bool found;
            fixed (byte* data = eventData) found = Native.throng_next_event(handle, &native, data, (nuint)eventData.Length).Found();
            next = new PeerEvent(native, eventData);
            return found;
        }
    }
}
