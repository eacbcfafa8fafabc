#nullable enable
using System;
using System.Runtime.InteropServices;

namespace Throng
{
    /// <summary>What happened. Skip kinds that you do not know.</summary>
    public enum EventKind : ushort
    {
        /// <summary>The player or entity came into view.</summary>
        Entered = 1,
        /// <summary>It went out of view. A player is still in the room.</summary>
        Exited = 2,
        /// <summary>The player was added to the roster.</summary>
        Joined = 3,
        /// <summary>The player left the room. No Exited comes with it.</summary>
        Left = 4,
        /// <summary>The field Name changed.</summary>
        Field = 5,
        /// <summary>The player or the server did Data at Time.</summary>
        Action = 6,
        /// <summary>The player or the server sent Data on Channel.</summary>
        Message = 7,
        /// <summary>Your message Data to the player may not have arrived.</summary>
        Unconfirmed = 8,
        /// <summary>The server put this player at State. Move there.</summary>
        Teleported = 9,
        /// <summary>The player changed path, or a direct link to it failed.</summary>
        Path = 10,
        /// <summary>The player broke the limit Name.</summary>
        Misbehaved = 11,
        /// <summary>The server is silent. Direct links go on.</summary>
        Disconnected = 12,
        Reconnected = 13,
        /// <summary>Turned away for good. <see cref="Peer.ThrowIfClosed"/> says why.</summary>
        Closed = 14,
        /// <summary>The player sent CueCount cues, of which the newest was Data at Time.</summary>
        Cue = 15,
        /// <summary>The player or the server sent the unreliable message Data at Time.</summary>
        Unreliable = 16,
        /// <summary>The player had State at Time. See <see cref="Peer.SetStateEvents"/>.</summary>
        State = 17,
    }

    /// <summary>Something that happened. Its kind says which other members are set.</summary>
    /// <remarks>It is not named Event, which Unity has taken.</remarks>
    public readonly unsafe struct PeerEvent
    {
        private readonly NativeEvent native;

        internal PeerEvent(in NativeEvent native, byte[] data)
        {
            this.native = native;
            Data = data.AsMemory(0, native.DataSize);
        }

        public EventKind Kind => native.Kind;
        public Id Id => native.Id;
        public RoomTime Time => native.Time;
        public int Channel => native.Channel;
        public State State => native.State;
        /// <summary>Valid until the next call of <see cref="Peer.TryNextEvent"/>. Copy it to keep it.</summary>
        public ReadOnlyMemory<byte> Data { get; }
        /// <summary>Whether an entity exited because the server removed it, as opposed to going out of view.</summary>
        public bool WasRemoved => native.WasRemoved != 0;
        /// <summary>How many cues the event stands for.</summary>
        public int CueCount => native.CueCount;

        /// <summary>Each read makes a new string, which <see cref="NameIs"/> avoids.</summary>
        public string Name
        {
            get { fixed (byte* text = native.Name) return Utf8.Decode(text); }
        }

        /// <summary>Compares <see cref="Name"/> with a string, without allocating.</summary>
        public bool NameIs(string name)
        {
            ReadOnlySpan<byte> wanted = Utf8.Encode(name, stackalloc byte[Utf8.NameCapacity]);
            fixed (byte* text = native.Name) return new ReadOnlySpan<byte>(text, Utf8.NameCapacity).StartsWith(wanted);
        }
    }

    [StructLayout(LayoutKind.Sequential)]
    internal unsafe struct NativeEvent
    {
        private readonly uint size;
        public readonly EventKind Kind;
        public readonly ushort Channel;
        public readonly Id Id;
        public readonly RoomTime Time;
        public readonly int DataSize;
        private readonly uint unused;
        public fixed byte Name[Utf8.NameCapacity];
        public readonly State State;
        public readonly int CueCount;
        public readonly byte WasRemoved;
        private fixed byte unused2[3];
    }
}
