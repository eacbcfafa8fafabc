// The least of throng.h that a game in C# needs. It joins, stands at the origin,
// and prints the first player that it sees.
using System;
using System.Runtime.InteropServices;
using System.Text;
using System.Threading;

static unsafe class Throng
{
    public struct Vec3 { public double X, Y, Z; }

    public struct State
    {
        public uint Size;
        public byte Flags, ExtraSize;
        public Vec3 Pos, Vel;
        public double Yaw, Pitch;
        public fixed byte Extra[16];
        public fixed ulong Reserved[3];
    }

    public struct Player
    {
        public uint Size;
        public byte Tier, Path;
        public ushort Team;
        public ulong Id;
        public double Age;
        public uint Updates;
        public State State;
    }

    // A struct may stop early, as this one does: the rest takes its defaults.
    public struct Config
    {
        public uint Size;
        public byte Axes, Policy, Predictor, IsPrivate;
        public double Unit, ViewRadius, BodySize, MessageShare;
        public int BudgetPackets, BudgetBytes, DownloadLimit, MaxDirect, Horizon;
        public byte IsSpectator;
        public byte* Url;
    }

    [DllImport("throng")] public static extern int throng_join(ref Config config, uint timeoutMs, out ulong peer);
    [DllImport("throng")] public static extern int throng_close(ulong peer);
    [DllImport("throng")] public static extern int throng_set_state(ulong peer, ref State state, long at);
    [DllImport("throng")] public static extern int throng_players(ulong peer, long at, Player* players, UIntPtr capacity, out UIntPtr count);
    [DllImport("throng")] static extern UIntPtr throng_last_error(byte[] buffer, UIntPtr capacity);

    public static void Check(int status)
    {
        if (status >= 0) return;
        var text = new byte[2048];
        int length = (int)throng_last_error(text, (UIntPtr)text.Length);
        throw new InvalidOperationException(Encoding.UTF8.GetString(text, 0, Math.Min(length, text.Length - 1)));
    }
}

static unsafe class Game
{
    static void Main(string[] args)
    {
        ulong peer;
        fixed (byte* url = Encoding.UTF8.GetBytes(args[0] + "\0"))
        {
            var config = new Throng.Config { Size = (uint)sizeof(Throng.Config), Url = url };
            Throng.Check(Throng.throng_join(ref config, 10000, out peer));
        }
        var me = new Throng.State { Size = (uint)sizeof(Throng.State) };
        var players = new Throng.Player[1024];
        players[0].Size = (uint)sizeof(Throng.Player);
        for (var count = UIntPtr.Zero; count == UIntPtr.Zero; Thread.Sleep(16))
        {
            Throng.Check(Throng.throng_set_state(peer, ref me, 0));
            fixed (Throng.Player* first = players)
                Throng.Check(Throng.throng_players(peer, 0, first, (UIntPtr)players.Length, out count));
        }
        Console.WriteLine("{0:x16} is at {1:f0}, {2:f0}", players[0].Id, players[0].State.Pos.X, players[0].State.Pos.Y);
        Throng.Check(Throng.throng_close(peer));
    }
}
