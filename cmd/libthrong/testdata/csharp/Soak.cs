using System;
using System.Diagnostics;
using System.Linq;
using System.Threading;
using Throng;

// Forces collections while many threads run managed code and call into the library.
static class Soak
{
    const int Threads = 12;
    static volatile bool done;

    public static void Run(string url, TimeSpan length)
    {
        var peers = Enumerable.Range(0, Threads / 2).Select(_ => Peer.Join(new PeerConfig(url))).ToArray();
        long frames = 0, collections = 0;
        var threads = Enumerable.Range(0, Threads)
            .Select(i => new Thread(() => Interlocked.Add(ref frames, Work(i < peers.Length ? peers[i] : null)))).ToList();
        threads.ForEach(t => t.Start());
        for (var clock = Stopwatch.StartNew(); clock.Elapsed < length; collections++)
        {
            GC.Collect((int)(collections % (GC.MaxGeneration + 1)));
            Thread.Sleep(1);
        }
        done = true;
        threads.ForEach(t => t.Join());
        foreach (var peer in peers) Api.Soon(() => peer.Players().Length == peers.Length - 1, "the peers see each other");
        foreach (var peer in peers) peer.Close();
        Console.WriteLine($"{collections} forced collections, {frames} frames on {Threads} threads");
    }

    // The inner loop makes no call, so that the collector must interrupt it with a signal.
    static long Work(Peer? peer)
    {
        var kept = new long[500][];
        long frame = 0;
        for (; !done; frame++)
        {
            ref long[] slot = ref kept[frame % kept.Length];
            if (slot != null && slot[^1] != frame - kept.Length) throw new InvalidOperationException("the heap is corrupt");
            slot = new long[1 + frame % 100];
            for (int i = 0; i < 2000; i++) slot[i % slot.Length] = frame;
            if (peer == null) continue;
            peer.SetState(new State { Pos = new Vec3(1, 2, 3) });
            while (peer.TryNextEvent(out _)) { }
            foreach (ref readonly var other in peer.Players())
                if (Math.Abs(other.State.Pos.Y - 2) > 0.1) throw new InvalidOperationException($"a player is at {other.State.Pos}");
        }
        return frame;
    }
}
