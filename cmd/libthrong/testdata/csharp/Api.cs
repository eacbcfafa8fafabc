using System;
using System.Diagnostics;
using System.IO;
using System.Linq;
using System.Runtime.CompilerServices;
using System.Text;
using System.Threading;
using System.Threading.Tasks;
using Throng;

// Calls every method of the binding, against the server of library_test.go.
static class Api
{
    public static async Task Run(string url, string silentUrl)
    {
        await FailToJoin(url, silentUrl);
        var (id, key) = Library.LoadIdentity("idé");
        using var a = await Peer.JoinAsync(new PeerConfig(url)
        {
            GameVersion = "1", IdentityFile = "idé", Profile = new byte[] { 3 }, BudgetPackets = 100, RecordFile = "moves.csv",
        });
        string identity = Library.NewIdentity();
        using var b = Peer.Join(new PeerConfig(url) { GameVersion = "1", Identity = identity });
        Check(b.Id == Library.ParseIdentity(identity).Id && b.GetStats().Transport == Transport.Udp);
        Check(a.Id == id && !id.IsEntity && !a.Resumed && Library.Version != "");
        Soon(() => a.Team == 3);
        Check(a.Act(Id.Server, Bytes("who")));
        Check(Text(Await(a, EventKind.Message).Data.Span) == key);

        States(a, b);
        Messages(a, b);
        Fields(a, b);
        Statistics(a, b);
        FramesAllocateNothing(a, b);
        Entities(a, b);

        b.SendToServer(0, Bytes("kick"));
        Await(b, EventKind.Closed);
        Check(Throws<RefusedException>(b.ThrowIfClosed, "as asked").Status == Status.Kicked);
        Soon(() => !a.TrySend(b.Id, 0, default));
        a.Close();
        a.Close();
        Throws<ObjectDisposedException>(() => a.SetState(default), "Peer");
        Check(File.ReadAllText("moves.csv").Contains(",1,9,-4,0.5,", StringComparison.Ordinal));
    }

    static async Task FailToJoin(string url, string silentUrl)
    {
        Throws<ArgumentException>(() => Join(new PeerConfig("http://x")), "URL");
        Throws<ArgumentException>(() => Join(new PeerConfig(url + "\0")), "zero character");
        Throws<ArgumentException>(() => Join(new PeerConfig(url) { Stun = { "no-port" } }), "STUN");
        Throws<ArgumentException>(() => Join(new PeerConfig(url) { Transport = Transport.WebSocket }), "takes no WebSockets");
        Throws<ArgumentException>(() => Join(new PeerConfig(url) { Timeout = TimeSpan.FromSeconds(-1) }), "Timeout");
        Check(Throws<RefusedException>(() => Join(new PeerConfig(url)), "game version").Status == Status.GameVersion);
        var impatient = new PeerConfig(silentUrl) { Timeout = TimeSpan.FromMilliseconds(50) };
        Check(Throws<ThrongException>(() => Join(impatient), "no answer").Status == Status.Unreachable);

        using var cancellation = new CancellationTokenSource();
        var joining = Peer.JoinAsync(new PeerConfig(silentUrl), cancellation.Token);
        Check(!joining.IsCompleted);
        cancellation.Cancel();
        await Task.WhenAny(joining);
        Check(joining.IsCanceled);
    }

    static void States(Peer a, Peer b)
    {
        var state = new State { Pos = new Vec3(9, -4, 0.5), Flags = 5 };
        state.SetExtra(Bytes("roll"));
        Throws<ArgumentException>(() => state.SetExtra(new byte[17]), "16");
        Throws<ArgumentException>(() => a.SetState(new State { Yaw = double.NaN }), "");
        a.SetState(default, a.Now - TimeSpan.FromMilliseconds(1));
        a.Teleport(state);
        b.SetState(default);
        Soon(() => b.Players().Length == 1 && Math.Abs(b.Players(b.Now)[0].State.Pos.X - 9) < 0.1 && a.Players().Length == 1);
        Check(b.TryGetPlayer(a.Id, out var seen) && seen.Id == a.Id && seen.Team == 3 && seen.State.Flags == 5);
        Check(Text(seen.State.GetExtra(stackalloc byte[Limits.MaxExtra])) == "roll");
        Check(b.TryGetDrawnAt(a.Id, b.Now, out var drawn) && Math.Abs(drawn.Pos.Y + 4) < 0.1 && !b.TryGetPlayer(new Id(1), out _));
        Soon(() => b.Roster().ToArray().Count(m => m.Id == a.Id || m.Id == b.Id) == 2); // The buffer has to grow.
        b.SetStateEvents(true);
        Check(Await(b, EventKind.State).State.Flags == 5);
        b.SetStateEvents(false);

        b.Target(new[] { a.Id });
        b.Target(default);
        b.SetCamera(new Camera { Dir = new Vec3(1, 0, 0) });
        b.ClearCamera();
        b.SetSpectator(false);
        b.SetQuickCorrections(true);
        Throws<ArgumentException>(() => b.SetWeight(a.Id, -1), "weight");
        Throws<ArgumentException>(() => b.SetViewRadius(-1), "radius");
        Throws<ArgumentException>(() => b.SetBodySize(-1), "-1");
        Throws<ArgumentException>(() => b.SetAimRange(-1), "-1");
    }

    static void Messages(Peer a, Peer b)
    {
        var large = Enumerable.Range(0, 3000).Select(i => (byte)i).ToArray();
        a.Send(b.Id, 7, large);
        var message = Await(b, EventKind.Message);
        Check(message.Id == a.Id && message.Channel == 7 && message.Data.Span.SequenceEqual(large));
        Throws<ArgumentException>(() => a.Send(b.Id, Limits.Channels, default), "channel");
        Check(Throws<ThrongException>(() => a.Act(b.Id, new byte[Limits.MaxAction + 1]), "").Status == Status.TooLarge);
        Check(Text(Await(b, EventKind.Action, () => a.ActAround(50, Bytes("boom"))).Data.Span) == "boom");
        Check(Await(b, EventKind.Cue, () => a.Cue(100, Bytes("tracer"))).CueCount >= 1);
        Check(Text(Await(b, EventKind.Unreliable, () => a.SendUnreliable(b.Id, Bytes("voice"))).Data.Span) == "voice");
    }

    static void Fields(Peer a, Peer b)
    {
        a.SetField("näme", Bytes("ab"));
        var changed = Await(b, EventKind.Field);
        Check(changed.Name == "näme" && changed.NameIs("näme") && !changed.NameIs("näm") && !changed.NameIs(new string('n', 99)));
        a.AppendField("näme", Bytes("cd"), keep: 3);
        Soon(() => b.TryGetField(a.Id, "näme", out var value) && Text(value) == "bcd");
        Check(b.Fields(a.Id).ToArray().Single() is { Name: "näme", ValueSize: 3 });
        a.DeleteField("näme");
        Soon(() => !b.TryGetField(a.Id, "näme", out _));
        Throws<ArgumentException>(() => a.SetField(new string('n', 200), default), "64");
    }

    static void Statistics(Peer a, Peer b)
    {
        Soon(() => b.TryGetLink(a.Id, out var link) && link is { Path: PathKind.Direct, Reason: PathReason.Direct, ReasonText: "direct" });
        var stats = a.GetStats();
        Check(stats is { Connected: true, Shown: 1, BudgetPackets: <= 100 } && stats.PublicAddress.StartsWith("127.0.0.1:", StringComparison.Ordinal));
        Check(a.GetStats() is { SendErrors: 0, LastSendError: "" });
        Soon(() => a.TryNextLog(out var line) && line.Contains("msg=joined", StringComparison.Ordinal));
    }

    static void FramesAllocateNothing(Peer a, Peer b)
    {
        byte[] data = { 1 };
        int events = 0;
        void Frame()
        {
            data[0]++;
            a.SetState(new State { Pos = new Vec3(9, -4, 0.5) }, a.Now);
            a.SetField("ammo", data);
            a.Act(b.Id, data);
            b.Target(stackalloc[] { a.Id });
            while (b.TryNextEvent(out var e))
                if (e.NameIs("ammo") && b.TryGetField(e.Id, "ammo", out _)) events++;
            _ = b.Players().Length + b.Entities().Length + b.Roster().Length + b.GetStats().Shown;
            b.TryGetLink(a.Id, out _);
            Thread.Sleep(16);
        }
        while (events == 0) Frame();
        long before = GC.GetAllocatedBytesForCurrentThread();
        for (int frames = 0; frames < 30 || events < 3; frames++) Frame();
        long allocated = GC.GetAllocatedBytesForCurrentThread() - before;
        Check(allocated == 0, $"{allocated} bytes were allocated");
    }

    static void Entities(Peer a, Peer b)
    {
        Soon(() => a.Entities().Length == 1);
        Id cart = a.Entities()[0].Id;
        Check(cart.IsEntity && a.TryGetEntity(cart, out var entity) && entity.Kind == 7);
        var seat = new State { Pos = new Vec3(1, 0, 0) };
        Soon(() => a.TrySetStateOn(cart, seat, out var world) && Math.Abs(world.Pos.X - 3) < 0.1 && b.TryGetPlayer(a.Id, out var rider) && rider.Parent == cart);
        a.SendToServer(0, Bytes("slay"));
        Check(Await(a, EventKind.Exited).WasRemoved && !a.TrySetStateOn(cart, seat, out _));
        a.SetBlocked(b.Id, true);
        Check(!a.TrySend(b.Id, 0, default));
        a.SetBlocked(b.Id, false);
    }

    static void Join(PeerConfig config) => Peer.JoinAsync(config).GetAwaiter().GetResult().Dispose();

    static byte[] Bytes(string text) => Encoding.UTF8.GetBytes(text);

    static string Text(ReadOnlySpan<byte> bytes) => Encoding.UTF8.GetString(bytes);

    static void Check(bool ok, string what = "a check failed", [CallerLineNumber] int line = 0)
    {
        if (!ok) throw new InvalidOperationException($"line {line}: {what}");
    }

    public static void Soon(Func<bool> done, string what = "it came true", [CallerLineNumber] int line = 0)
    {
        for (var clock = Stopwatch.StartNew(); !done(); Thread.Sleep(20))
            Check(clock.Elapsed.TotalSeconds < 30, $"timed out before {what}", line);
    }

    // Skips events up to one of a kind. What may be lost is sent again meanwhile.
    static PeerEvent Await(Peer peer, EventKind kind, Func<bool>? send = null, [CallerLineNumber] int line = 0)
    {
        PeerEvent next = default;
        Soon(() =>
        {
            while (peer.TryNextEvent(out next))
                if (next.Kind == kind) return true;
            send?.Invoke();
            return false;
        }, $"an event of the kind {kind}", line);
        return next;
    }

    static T Throws<T>(Action action, string text, [CallerLineNumber] int line = 0) where T : Exception
    {
        try
        {
            action();
        }
        catch (T e)
        {
            Check(e.Message.Contains(text, StringComparison.Ordinal), e.Message, line);
            return e;
        }
        throw new InvalidOperationException($"line {line}: nothing was thrown");
    }
}
