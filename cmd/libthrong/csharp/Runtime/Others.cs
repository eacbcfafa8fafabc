#nullable enable
using System.Runtime.InteropServices;

namespace Throng
{
    /// <summary>How a player's states arrive.</summary>
    public enum PathKind : byte
    {
        /// <summary>Through the server.</summary>
        Feed = 0,
        Direct = 1,
    }

    /// <summary>A player in view.</summary>
    [StructLayout(LayoutKind.Sequential)]
    public readonly struct Player
    {
        private readonly uint size;
        /// <summary>0 is 16 Hz, and each one more is half the rate.</summary>
        public readonly byte Tier;
        public readonly PathKind Path;
        public readonly ushort Team;
        public readonly Id Id;
        /// <summary>The seconds since the newest state was sampled.</summary>
        public readonly double Age;
        /// <summary>The states received so far.</summary>
        public readonly uint Updates;
        private readonly uint unused;
        public readonly State State;
        /// <summary>What it is drawn riding on, or the default if it is on foot.</summary>
        public readonly Id Parent;
    }

    /// <summary>One of the server's entities in view.</summary>
    [StructLayout(LayoutKind.Sequential)]
    public readonly struct Entity
    {
        private readonly uint size;
        /// <summary>The game's own.</summary>
        public readonly uint Kind;
        public readonly Id Id;
        /// <summary>The seconds since the newest state was sampled.</summary>
        public readonly double Age;
        public readonly State State;
        /// <summary>The states received so far. None come while it is still.</summary>
        public readonly uint Updates;
        private readonly uint unused;
    }

    /// <summary>Someone in the room, in view or not.</summary>
    [StructLayout(LayoutKind.Sequential)]
    public readonly struct Member
    {
        private readonly uint size;
        public readonly ushort Team;
        private readonly byte isSpectator, unused;
        public readonly Id Id;

        public bool IsSpectator => isSpectator != 0;
    }

    /// <summary>A field that <see cref="Peer.TryGetField"/> can read.</summary>
    [StructLayout(LayoutKind.Sequential)]
    public unsafe struct Field
    {
        private readonly uint size;
        public readonly int ValueSize;
        private fixed byte name[Utf8.NameCapacity];

        /// <summary>Each read makes a new string.</summary>
        public readonly string Name
        {
            get { fixed (byte* text = name) return Utf8.Decode(text); }
        }
    }

    [StructLayout(LayoutKind.Sequential)]
    internal readonly struct NativeSelf
    {
        private readonly uint size;
        public readonly ushort Team;
        public readonly byte Resumed;
        private readonly byte unused;
        public readonly Id Id;
        public readonly RoomTime Now;
    }
}
