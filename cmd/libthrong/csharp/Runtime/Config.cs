#nullable enable
using System;
using System.Collections.Generic;
using System.Runtime.InteropServices;

namespace Throng
{
    /// <summary>The game's axes.</summary>
    public enum Axes : byte
    {
        /// <summary>Source, Quake, and 2D with y up. Yaw 0 faces +x, and grows to +y.</summary>
        ZUp = 0,
        /// <summary>Unreal. Yaw 0 faces +x, and grows to +y.</summary>
        ZUpLeft = 1,
        /// <summary>Godot. Yaw 0 faces -z, and grows to -x.</summary>
        YUp = 2,
        /// <summary>Unity. Yaw 0 faces +z, and grows to +x.</summary>
        YUpLeft = 3,
        /// <summary>2D with y down. Yaw 0 faces +x, and grows to +y.</summary>
        Screen = 4,
    }

    /// <summary>How a peer spends its packets.</summary>
    public enum Policy : byte
    {
        /// <summary>Sends to the viewers whose picture of this player is most wrong.</summary>
        Adaptive = 0,
        /// <summary>Sends to each viewer at the fixed rate of its tier.</summary>
        Ladder = 1,
        /// <summary>Sends to all viewers at one rate.</summary>
        Uniform = 2,
    }

    /// <summary>How states are carried forward. All players of a game must use the same.</summary>
    public enum Predictor : byte
    {
        Auto = 0,
        Linear = 1,
        Hold = 2,
    }

    /// <summary>How a peer reaches its server.</summary>
    public enum Transport : byte
    {
        /// <summary>UDP if that works, or else a WebSocket that the URL names.</summary>
        Auto = 0,
        Udp = 1,
        /// <summary>There are no direct links: everyone comes by the feed.</summary>
        WebSocket = 2,
    }

    /// <summary>Where and how to join. Zero or null gives a setting's default.</summary>
    public sealed class PeerConfig
    {
        /// <param name="url">The join URL that the server prints.</param>
        public PeerConfig(string url) => Url = url;

        public string Url { get; set; }
        /// <summary>Keeps the player's ID from one run to the next. It is made if missing.</summary>
        public string? IdentityFile { get; set; }
        /// <summary>From <see cref="Library.NewIdentity"/>, in place of a file.</summary>
        public string? Identity { get; set; }
        /// <summary>An admission token, for a server that asks for one.</summary>
        public string? Token { get; set; }
        /// <summary>Must be the server's, if that has one.</summary>
        public string? GameVersion { get; set; }
        /// <summary>Shown to the server's game code when joining.</summary>
        public byte[]? Profile { get; set; }
        /// <summary>The longest that joining may take. By default it ends after five seconds of silence.</summary>
        public TimeSpan Timeout { get; set; }

        public Transport Transport { get; set; }
        /// <summary>The local HOST:PORT.</summary>
        public string? Listen { get; set; }
        /// <summary>More STUN servers to ask, each as HOST:PORT.</summary>
        public IList<string> Stun { get; } = new List<string>();
        /// <summary>Gives this player's address to no other player.</summary>
        public bool IsPrivate { get; set; }
        /// <summary>The most direct links, for a router that holds few flows.</summary>
        public int MaxDirect { get; set; }

        /// <summary>The most datagrams sent in any second. The default is 256.</summary>
        public int BudgetPackets { get; set; }
        /// <summary>The most bytes sent in any second, with headers. The default is 16,000.</summary>
        public int BudgetBytes { get; set; }
        /// <summary>In bytes a second. By default it follows the budget.</summary>
        public int DownloadLimit { get; set; }
        /// <summary>The share of the budget for all but states, up to 0.9. The default is a half.</summary>
        public double MessageShare { get; set; }
        public Policy Policy { get; set; }

        public Axes Axes { get; set; }
        /// <summary>The metres in one unit of the game's. The default is 1.</summary>
        public double Unit { get; set; }
        public Predictor Predictor { get; set; }
        /// <summary>See <see cref="Peer.SetQuickCorrections"/>.</summary>
        public bool QuickCorrections { get; set; }

        /// <summary>Sees without being seen.</summary>
        public bool IsSpectator { get; set; }
        /// <summary>How far the player sees. The default is no limit.</summary>
        public double ViewRadius { get; set; }
        /// <summary>The radius of the player's bounds.</summary>
        public double BodySize { get; set; }
        /// <summary>How many players to show in all. The default is the pool of 510.</summary>
        public int Horizon { get; set; }
        /// <summary>A new file for this player's movement, as a trace.</summary>
        public string? RecordFile { get; set; }

        /// <summary>Starts a peer, and returns its handle.</summary>
        internal unsafe ulong Open(bool wait)
        {
            if (Timeout < TimeSpan.Zero || Timeout.TotalMilliseconds > uint.MaxValue)
                throw new ArgumentException($"Timeout is {Timeout}, and must be from zero to 49 days");
            var pins = new List<GCHandle>();
            IntPtr Pin(byte[]? bytes)
            {
                if (bytes == null) return IntPtr.Zero;
                pins.Add(GCHandle.Alloc(bytes, GCHandleType.Pinned));
                return pins[^1].AddrOfPinnedObject();
            }
            IntPtr Text(string? text) => text == null ? IntPtr.Zero : Pin(Utf8.Encode(text, default).ToArray());
            try
            {
                var config = new NativeConfig
                {
                    Size = (uint)sizeof(NativeConfig), Axes = Axes, Policy = Policy, Predictor = Predictor,
                    IsPrivate = Convert.ToByte(IsPrivate), IsSpectator = Convert.ToByte(IsSpectator),
                    Unit = Unit, ViewRadius = ViewRadius, BodySize = BodySize, MessageShare = MessageShare,
                    BudgetPackets = BudgetPackets, BudgetBytes = BudgetBytes, DownloadLimit = DownloadLimit,
                    MaxDirect = MaxDirect, Horizon = Horizon,
                    Url = Text(Url), IdentityFile = Text(IdentityFile), Token = Text(Token), GameVersion = Text(GameVersion),
                    Listen = Text(Listen), Stun = Text(string.Join(",", Stun)), RecordFile = Text(RecordFile),
                    Profile = Pin(Profile), ProfileSize = (nuint)(Profile?.Length ?? 0),
                    Transport = Transport, QuickCorrections = Convert.ToByte(QuickCorrections), Identity = Text(Identity),
                };
                uint timeout = (uint)Math.Ceiling(Timeout.TotalMilliseconds);
                ulong handle;
                if (wait) Native.throng_join(&config, timeout, &handle).Check();
                else Native.throng_join_start(&config, timeout, &handle).Check();
                return handle;
            }
            finally
            {
                foreach (var pin in pins) pin.Free();
            }
        }
    }

    [StructLayout(LayoutKind.Sequential)]
    internal unsafe struct NativeConfig
    {
        public uint Size;
        public Axes Axes;
        public Policy Policy;
        public Predictor Predictor;
        public byte IsPrivate;
        public double Unit, ViewRadius, BodySize, MessageShare;
        public int BudgetPackets, BudgetBytes, DownloadLimit, MaxDirect, Horizon;
        public byte IsSpectator;
        private fixed byte unused[3];
        public IntPtr Url, IdentityFile, Token, GameVersion, Listen, Stun, RecordFile, Profile;
        public nuint ProfileSize;
        private readonly uint unused2;
        public Transport Transport;
        public byte QuickCorrections;
        private fixed byte unused3[2];
        public IntPtr Identity;
    }
}
