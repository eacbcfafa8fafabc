#nullable enable
using System;
using System.Globalization;
using System.Runtime.InteropServices;

namespace Throng
{
    /// <summary>A player or an entity. The default stands for the server or the room.</summary>
    public readonly struct Id : IEquatable<Id>
    {
        public readonly ulong Value;

        public Id(ulong value) => Value = value;

        public static Id Server => default;
        public static Id Room => default;
        public bool IsEntity => Value >> 63 != 0;

        public bool Equals(Id other) => Value == other.Value;
        public override bool Equals(object? obj) => obj is Id other && Equals(other);
        public override int GetHashCode() => Value.GetHashCode();
        public override string ToString() => Value.ToString("x16", CultureInfo.InvariantCulture);
        public static bool operator ==(Id a, Id b) => a.Value == b.Value;
        public static bool operator !=(Id a, Id b) => a.Value != b.Value;
    }

    /// <summary>An instant on the clock that the room shares. As an argument, the default means now.</summary>
    public readonly struct RoomTime : IEquatable<RoomTime>, IComparable<RoomTime>
    {
        private const long NanosecondsPerTick = 100;

        public readonly long Nanoseconds;

        public RoomTime(long nanoseconds) => Nanoseconds = nanoseconds;

        public int CompareTo(RoomTime other) => Nanoseconds.CompareTo(other.Nanoseconds);
        public bool Equals(RoomTime other) => Nanoseconds == other.Nanoseconds;
        public override bool Equals(object? obj) => obj is RoomTime other && Equals(other);
        public override int GetHashCode() => Nanoseconds.GetHashCode();
        public override string ToString() => (Nanoseconds / 1e9).ToString("0.000 s", CultureInfo.InvariantCulture);
        public static TimeSpan operator -(RoomTime a, RoomTime b) => new((a.Nanoseconds - b.Nanoseconds) / NanosecondsPerTick);
        public static RoomTime operator +(RoomTime t, TimeSpan d) => new(t.Nanoseconds + d.Ticks * NanosecondsPerTick);
        public static RoomTime operator -(RoomTime t, TimeSpan d) => t + -d;
        public static bool operator ==(RoomTime a, RoomTime b) => a.Nanoseconds == b.Nanoseconds;
        public static bool operator !=(RoomTime a, RoomTime b) => a.Nanoseconds != b.Nanoseconds;
        public static bool operator <(RoomTime a, RoomTime b) => a.Nanoseconds < b.Nanoseconds;
        public static bool operator >(RoomTime a, RoomTime b) => a.Nanoseconds > b.Nanoseconds;
        public static bool operator <=(RoomTime a, RoomTime b) => a.Nanoseconds <= b.Nanoseconds;
        public static bool operator >=(RoomTime a, RoomTime b) => a.Nanoseconds >= b.Nanoseconds;
    }

    /// <summary>A vector on the axes, and in the unit, of <see cref="PeerConfig"/>.</summary>
    [StructLayout(LayoutKind.Sequential)]
    public struct Vec3
    {
        public double X, Y, Z;

        public Vec3(double x, double y, double z) => (X, Y, Z) = (x, y, z);

        public override readonly string ToString() => FormattableString.Invariant($"({X}, {Y}, {Z})");
    }

    /// <summary>Where a player or an entity is, and how it moves.</summary>
    [StructLayout(LayoutKind.Sequential)]
    public unsafe struct State
    {
        internal uint Size;
        /// <summary>Eight bits of the game's own, such as crouching.</summary>
        public byte Flags;
        private byte extraSize;
        private fixed byte unused[2];
        public Vec3 Pos, Vel;
        /// <summary>In radians. Pitch is positive up.</summary>
        public double Yaw, Pitch;
        private fixed byte extra[Limits.MaxExtra];
        private fixed ulong reserved[3];

        /// <summary>Sets up to <see cref="Limits.MaxExtra"/> bytes of the game's own, such as roll. They are not predicted.</summary>
        public void SetExtra(ReadOnlySpan<byte> data)
        {
            if (data.Length > Limits.MaxExtra)
                throw new ArgumentException($"{data.Length} bytes, and the most is {Limits.MaxExtra}", nameof(data));
            fixed (byte* bytes = extra) data.CopyTo(new Span<byte>(bytes, Limits.MaxExtra));
            extraSize = (byte)data.Length;
        }

        /// <summary>Copies the extra bytes into a buffer, and returns the part of it that they fill.</summary>
        public readonly Span<byte> GetExtra(Span<byte> buffer)
        {
            fixed (byte* bytes = extra) new Span<byte>(bytes, extraSize).CopyTo(buffer);
            return buffer.Slice(0, extraSize);
        }
    }

    /// <summary>A viewpoint apart from the player's body.</summary>
    [StructLayout(LayoutKind.Sequential)]
    public struct Camera
    {
        internal uint Size;
        private readonly uint unused;
        public Vec3 Pos;
        /// <summary>Of any length. Zero looks all round.</summary>
        public Vec3 Dir;
        /// <summary>The full angle of view, in radians. Zero is 120 degrees.</summary>
        public double Fov;
    }
}
