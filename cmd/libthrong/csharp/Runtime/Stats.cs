#nullable enable
using System.Runtime.InteropServices;

namespace Throng
{
    /// <summary>Why a player comes by the path that it does. Later releases may add more.</summary>
    public enum PathReason : byte
    {
        Direct = 0,
        /// <summary>One of the two is beyond the other's pool.</summary>
        NotLinked = 1,
        /// <summary>The first attempts are under way.</summary>
        Punching = 2,
        /// <summary>The link has just gone quiet.</summary>
        Overdue = 3,
        /// <summary>There was no answer. It is tried again now and then.</summary>
        Failed = 4,
        /// <summary>The two routers cannot be punched.</summary>
        HardNat = 5,
        /// <summary>The two have no network in common.</summary>
        NoRoute = 6,
        /// <summary>One of the two hides its address.</summary>
        Private = 7,
        /// <summary>It is held back to spare a router's table.</summary>
        MaxDirect = 8,
        /// <summary>More want the player than its budget serves.</summary>
        Busy = 9,
        /// <summary>The room has far players fed.</summary>
        Far = 10,
        /// <summary>It broke the speed limit, or is blocked.</summary>
        Distrusted = 11,
    }

    /// <summary>How one player's states arrive.</summary>
    [StructLayout(LayoutKind.Sequential)]
    public unsafe struct Link
    {
        private readonly uint size;
        public readonly PathKind Path;
        public readonly byte Tier;
        public readonly PathReason Reason;
        private readonly byte unused;
        public readonly double Hz;
        /// <summary>The round trip in seconds, and the loss from 0 to 1.</summary>
        public readonly double Rtt, Loss;
        private fixed byte reasonText[32];

        public readonly string ReasonText
        {
            get { fixed (byte* text = reasonText) return Utf8.Decode(text); }
        }
    }

    /// <summary>Datagrams, with their IP and UDP headers. The rates are a second.</summary>
    [StructLayout(LayoutKind.Sequential)]
    public readonly struct Traffic
    {
        public readonly ulong Packets, Bytes;
        public readonly double PacketRate, ByteRate;
    }

    /// <summary>How the peer as a whole is doing.</summary>
    [StructLayout(LayoutKind.Sequential)]
    public unsafe struct Stats
    {
        private readonly uint size;
        private readonly byte connected;
        private fixed byte unused[3];
        /// <summary>Of the way to the server: the round trip in seconds, and the loss from 0 to 1.</summary>
        public readonly double Rtt, Loss;
        /// <summary>The budget now, which congestion lowers.</summary>
        public readonly int BudgetPackets, BudgetBytes;
        /// <summary>The players in view, those of them who come direct, and everyone in the room.</summary>
        public readonly int Shown, Direct, Population;
        /// <summary>The bytes of messages that are not yet confirmed.</summary>
        public readonly int Queued;
        public readonly Traffic Up, Down;
        /// <summary>What was dropped: datagrams by cause, and events that were never read.</summary>
        public readonly ulong Malformed, Oversized, Forged, Replayed, Unknown, Limited, LostEvents;
        private fixed byte publicAddress[64];
        /// <summary>How the server is reached now: by UDP or by a WebSocket.</summary>
        public readonly Transport Transport;
        private fixed byte unused2[7];
        /// <summary>The datagrams that the system refused to send.</summary>
        public readonly ulong SendErrors;
        /// <summary>The datagrams that the system dropped before they were read. Only Linux reports them.</summary>
        public readonly ulong KernelDrops;
        /// <summary>The times that the system closed the socket, and another was opened.</summary>
        public readonly ulong SocketReopens;
        private fixed byte lastSendError[128];

        /// <summary>False while the server is silent.</summary>
        public readonly bool Connected => connected != 0;

        /// <summary>The peer's address as the server sees it.</summary>
        public readonly string PublicAddress
        {
            get { fixed (byte* text = publicAddress) return Utf8.Decode(text); }
        }

        /// <summary>Why the system last refused to send, or empty.</summary>
        public readonly string LastSendError
        {
            get { fixed (byte* text = lastSendError) return Utf8.Decode(text); }
        }
    }
}
